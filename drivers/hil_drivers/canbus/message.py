"""The one description of a CAN message that PDO mappings and DBC files are both compiled to."""

import math
from dataclasses import dataclass
from typing import Literal

EXTENDED_ID = 0x8000_0000
REMOTE_FRAME = 0x4000_0000
ID_BITS = 0x1FFF_FFFF  # An identifier without its flags.
OCCASIONAL = math.inf  # The period of a message that has none. If the host sends it, it replaces another.

# In the order of the codec's value slots.
Quantity = Literal[
    "control_word", "setpoint", "status_word", "position", "torque", "error_code", "pressure_a", "pressure_b"
]


@dataclass(frozen=True)
class Field:
    """One quantity's bits in a frame. Its value is raw · scale + offset."""

    quantity: Quantity
    start_bit: int  # As in a DBC file: the lowest bit if little-endian, the highest if big-endian.
    width: int
    signed: bool = False
    big_endian: bool = False
    is_float: bool = False
    scale: float = 1.0
    offset: float = 0.0
    limits: tuple[float, float] | None = None  # On the raw value, where narrower than the width allows.
    in_identifier: bool = False  # Its bits lie there and not in the payload, counted from the lowest.

    @property
    def n_bytes(self) -> int:
        """How long a payload must be to hold it."""
        first = self.start_bit ^ 7 if self.big_endian else self.start_bit
        return 0 if self.in_identifier else (first + self.width + 7) // 8

    @property
    def raw_range(self) -> tuple[float, float]:
        if self.limits:
            return self.limits
        if self.is_float:
            return (-3e38, 3e38)  # Just inside what a 32-bit float holds.
        low = -(2 ** (self.width - 1)) if self.signed else 0
        # A double cannot hold the top of a wider field exactly.
        return (low, low + 2**self.width - 2 ** max(self.width - 53, 0))

    @property
    def value_range(self) -> tuple[float, float]:
        low, high = sorted(raw * self.scale + self.offset for raw in self.raw_range)
        return (low, high)


@dataclass(frozen=True)
class Message:
    can_id: int  # With EXTENDED_ID set for 29 bits.
    template: bytes  # The payload before the fields are written into it.
    fields: tuple[Field, ...] = ()
    is_fd: bool = False
    selector: bytes = b""  # A frame is this message only if it equals the template in these bits.
    free_id_bits: int = 0  # Bits of the identifier that carry data, and so do not name the message.
    shortest: int | None = None  # If it may come with fewer bytes. Fields beyond its end are then not read.
    period_s: float = 0  # 0 is once in every cycle.
    is_requested: bool = True  # False for feedback that a drive sends by its own clock.
    unasked_period_s: float = 0  # For requested feedback that the drive may send by its own clock as well.

    def field(self, quantity: Quantity) -> Field | None:
        return next((field for field in self.fields if field.quantity == quantity), None)

    def rate_hz(self, cycle_rate_hz: float) -> float:
        unasked_hz = 1 / self.unasked_period_s if self.unasked_period_s else 0
        return unasked_hz + (1 / self.period_s if self.period_s else cycle_rate_hz)

    def collides_with(self, other: "Message") -> bool:
        """Whether one frame could be taken for both."""
        if (self.can_id ^ other.can_id) & ~(self.free_id_bits | other.free_id_bits):
            return False
        columns = zip(self.selector, other.selector, self.template, other.template, strict=False)
        return not any(
            mask & other_mask & (byte ^ other_byte) for mask, other_mask, byte, other_byte in columns
        )


@dataclass(frozen=True)
class Service:
    """An identifier that a protocol takes besides those of every cycle."""

    owner: str  # For people.
    message: Message
    is_incoming: bool = False
    rate_hz: float = 0  # If it comes regularly.


@dataclass(frozen=True)
class Traffic:
    """What one drive exchanges with the loop, and what else it needs of the bus."""

    command: Message
    feedback: tuple[Message, ...]
    # Sent once for all drives, after their commands. Without one, a drive samples as its command arrives.
    trigger: Service | None = None
    services: tuple[Service, ...] = ()
    also_sent: tuple[Message, ...] = ()  # All else that the drive's driver may send from the loop.

    @property
    def sent(self) -> tuple[Message, ...]:
        return (self.command, *self.also_sent)

    def field(self, quantity: Quantity) -> Field | None:
        found = (message.field(quantity) for message in (*self.sent, *self.feedback))
        return next((field for field in found if field), None)
