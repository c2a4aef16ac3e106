"""What a DBC file and a preset both describe: a drive's frames, how it is switched, and how it tells its state."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from hil_drivers.canbus.codec import pack_frame
from hil_drivers.canbus.message import OCCASIONAL, Field, Message, Traffic


@dataclass(frozen=True)
class State:
    """How to read a drive's status word and error code."""

    enabled: int | None = (
        None  # The status word, within `mask`, of an enabled drive. None if it does not say.
    )
    disabled: int | None = None  # One that is believed at once, where another needs a second report.
    mask: int = 2**32 - 1
    fault_bits: int = 0
    error_is_fault: bool = True  # False for a code that only explains a status word.
    # A drive that does not say is off if it makes next to no torque of a command above this. 0 is never.
    telling_torque: float = 0


@dataclass(frozen=True, kw_only=True)
class Protocol(Traffic):
    """The steps of `enable` and `disable` take the command's place, one in each cycle. It may be one of them."""

    enable: tuple[Message, ...]
    disable: tuple[Message, ...]
    # For each feedback message, the frame that asks for it, if the command does not and it does not come unasked.
    requests: tuple[Message | None, ...] = ()
    idles_on_command: bool = (
        False  # Once it is disabled, it is sent a command of zero and no more of `disable`.
    )
    state: State = State()

    @property
    def polls(self) -> tuple[Message, ...]:
        return tuple(dict.fromkeys(filter(None, self.requests)))

    @property
    def sent(self) -> tuple[Message, ...]:
        steps = (step for step in dict.fromkeys(self.enable + self.disable) if step != self.command)
        return (self.command, *self.polls, *(replace(step, period_s=OCCASIONAL) for step in steps))


def with_constants(message: Message, constants: Iterable[tuple[Field, float]]) -> Message:
    for field, value in constants:
        can_id, template = pack_frame(replace(message, fields=(field,), is_fd=True), {field.quantity: value})
        message = replace(message, can_id=can_id, template=template)
    return message


def selecting(message: Message, field: Field, raw: int) -> Message:
    """The message, narrowed to the frames in which a field has these bits."""
    field = replace(field, signed=False, is_float=False, scale=1, offset=0, limits=None)
    before = Message(0, message.selector.ljust(len(message.template), b"\0"))
    mask = with_constants(before, [(replace(field, signed=True), -1)])
    return replace(
        with_constants(message, [(field, raw)]),
        selector=mask.template,
        free_id_bits=message.free_id_bits & ~mask.can_id,
    )
