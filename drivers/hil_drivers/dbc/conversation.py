"""Talks to one drive outside the loop, for set-up and for hil doctor."""

import socket
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import can

from hil_drivers.canbus.codec import pack_frame, unpack
from hil_drivers.canbus.message import EXTENDED_ID, ID_BITS, REMOTE_FRAME, Message, Quantity
from hil_drivers.canbus.transport import REPLY_TIMEOUT_S, SocketBus
from hil_drivers.errors import DeviceError

Answer = TypeVar("Answer")
Readings = dict[Quantity, float]

MAX_LEFTOVERS = 4096  # More than a socket holds, so that only a flooded bus is not emptied.
CHECK_THE_BUS = "check its power, node number, bit rate and termination"


class Conversation:
    def __init__(self, bus: can.BusABC, who: str) -> None:
        self._bus, self._who = bus, who

    def refusal(self, complaint: str) -> DeviceError:
        return DeviceError(f"{self._who} {complaint}")

    def send(self, *messages: Message) -> None:
        """A command among them asks for zero."""
        for message in messages:
            can_id, payload = pack_frame(message, {})
            self._bus.send(
                can.Message(
                    arbitration_id=can_id & ID_BITS,
                    is_extended_id=bool(can_id & EXTENDED_ID),
                    is_remote_frame=bool(can_id & REMOTE_FRAME),
                    is_fd=message.is_fd,
                    data=payload,
                ),
                REPLY_TIMEOUT_S,
            )

    def forget(self) -> None:
        """Drop what has come so far, so that it is not taken for an answer."""
        for _ in range(MAX_LEFTOVERS):
            if not self._bus.recv(0):
                break

    def frames(self, timeout_s: float = REPLY_TIMEOUT_S) -> Iterator[tuple[int, bytes]]:
        """The identifier and the payload of each data frame that comes in this time."""
        give_up_s = time.monotonic() + timeout_s
        while (left_s := give_up_s - time.monotonic()) > 0 and (frame := self._bus.recv(left_s)):
            if not (frame.is_error_frame or frame.is_remote_frame):
                yield frame.arbitration_id | (EXTENDED_ID if frame.is_extended_id else 0), bytes(frame.data)

    def ask(
        self, request: Message, parse: Callable[[int, bytes], Answer | None], cure: str = CHECK_THE_BUS
    ) -> Answer:
        """The first thing that `parse` makes of a frame after the request."""
        self.forget()
        self.send(request)
        for frame in self.frames():
            if (answer := parse(*frame)) is not None:
                return answer
        raise self.refusal(f"does not answer; {cure}")

    def read(self, feedback: Sequence[Message], cure: str = CHECK_THE_BUS) -> Readings:
        """Wait until each of these messages has come."""
        readings: Readings = {}
        missing, misfit = list(feedback), ""
        for can_id, payload in self.frames(REPLY_TIMEOUT_S + max(each.period_s for each in feedback)):
            for message in list(missing):
                if (values := unpack(message, can_id, payload)) is not None:
                    readings |= values
                    missing.remove(message)
                elif can_id == message.can_id:
                    misfit = f". Its frame {payload.hex(' ')} is too short, or of another page or node"
            if not missing:
                return readings
        raise self.refusal(
            f"does not answer under identifier {missing[0].can_id & ID_BITS:#x}; {cure}{misfit}"
        )


@contextmanager
def conversation(wire: socket.socket, joint: str, node: int, link: str) -> Iterator[Conversation]:
    with SocketBus(wire) as bus:
        try:
            yield Conversation(bus, f"{joint} (node {node} on {link})")
        except can.CanError as error:
            raise DeviceError(f"links.{link}: {error}; check that the interface is up") from error
