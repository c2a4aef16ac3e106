"""One CANopen node as set-up sees it: objects to read and to set, and refusals that say where and what to do."""

import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import can
import canopen

from hil_drivers.canbus.message import REMOTE_FRAME
from hil_drivers.canbus.transport import RefusedError, SocketBus
from hil_drivers.canopen.cia301 import NMT_ID
from hil_drivers.canopen.eds import Eds, Entry
from hil_drivers.canopen.objects import Address, DataType, name_of
from hil_drivers.errors import DeviceError

SDO_TIMEOUT_S = 1.0  # Drives answer in milliseconds, but the host may be busy and an adapter slow.
POLL_S = 0.01  # A drive takes some of its own cycles to change state, and each look loads the bus.


class Refusal(Exception):
    """What is wrong with a node, and its cure. It reads on from the node's name."""


class _Listener(can.Listener):
    def __init__(self, network: canopen.Network) -> None:
        self.network = network
        self.heard_ids: set[int] = set()

    def on_message_received(self, msg: can.Message) -> None:
        """Error frames carry identifiers that look like SYNC or EMCY."""
        if not (msg.is_error_frame or msg.is_remote_frame or msg.is_extended_id):
            self.heard_ids.add(msg.arbitration_id)
            with suppress(Exception):  # A malformed frame must not end the listening thread.
                self.network.notify(msg.arbitration_id, msg.data, msg.timestamp)

    def on_error(self, exc: Exception) -> None:
        """A dead link shows as a failed transfer, which is where it is reported."""


class Node:
    """In a dry run nothing but reads is sent. A write is judged by the EDS file, and later reads return it.

    Each method takes the type that the object has by its profile. The file's type goes before that.
    """

    def __init__(self, listener: _Listener, number: int, eds: Eds | None, is_dry: bool) -> None:
        self.number, self.eds, self.is_dry = number, eds, is_dry
        self.heard_ids = listener.heard_ids
        self.notes: list[str] = []  # What was found, for `hil doctor`.
        self.is_guarded = False  # Its watchdog is life guarding.
        self.refusals: list[str] = []
        self._network = listener.network
        dictionary = canopen.ObjectDictionary()  # type: ignore[no-untyped-call]
        self._sdo = self._network.add_node(canopen.RemoteNode(number, dictionary)).sdo
        self._sdo.RESPONSE_TIMEOUT = SDO_TIMEOUT_S
        self._pretended: dict[Address, int] = {}

    @contextmanager
    def step(self) -> Iterator[None]:
        """A dry run goes on after a refusal in here, so that it finds them all."""
        try:
            yield
        except Refusal as refusal:
            if not self.is_dry:
                raise
            self.refusals.append(str(refusal))

    def refuse(self, reason: str) -> None:
        """A refusal after which a dry run goes on."""
        with self.step():
            raise Refusal(reason)

    def entry(self, address: Address) -> Entry | None:
        """What the EDS file says of an object."""
        return self.eds.get(address) if self.eds else None

    def _type(self, address: Address, usual: DataType) -> DataType:
        entry = self.entry(address)
        return DataType(entry.type.width, usual.signed) if entry and entry.type else usual

    def _upload(self, address: Address, kind: DataType) -> int:
        if address in self._pretended:
            return self._pretended[address]
        data = self._sdo.upload(*address)[: self._type(address, kind).width // 8]
        return int.from_bytes(data, "little", signed=kind.signed)

    def read(self, address: Address, kind: DataType) -> int | None:
        """None if the node does not have the object, or has no value for it."""
        try:
            return self._upload(address, kind)
        except canopen.SdoAbortedError:
            return None

    def has(self, address: Address) -> bool:
        try:
            self._sdo.upload(*address)
        except canopen.SdoAbortedError as error:
            return error.code in (0x06010001, 0x060A0023, 0x08000024)  # Write-only, or no value yet.
        return True

    def require(self, address: Address, kind: DataType, what: str, cure: str) -> int:
        try:
            return self._upload(address, kind)
        except canopen.SdoAbortedError as error:
            raise Refusal(f"does not give {name_of(address)}, {what} ({error}); {cure}") from None

    def write(self, address: Address, kind: DataType, value: int, what: str, cure: str) -> None:
        """For commands, and whatever else need not read back as it was written."""
        kind, entry, reason = self._type(address, kind), self.entry(address), None
        if kind.wrapped(value) != value:
            reason = f"it does not fit in the type {kind}"
        elif entry and not entry.is_writable:
            reason = "its EDS file calls it read-only"
        elif entry and entry.type and not entry.allows(entry.type.wrapped(value)):
            reason = f"its EDS file allows {entry.low} to {entry.high}".replace("None", "any")
        elif self.is_dry and not self.has(address):
            reason = "Object does not exist"
        elif self.is_dry:
            self._pretended[address] = value
        else:
            try:
                self._sdo.download(*address, value.to_bytes(kind.width // 8, "little", signed=kind.signed))
            except canopen.SdoAbortedError as error:
                reason = str(error)
        if reason:
            raise Refusal(f"refuses {_shown(value)} in {name_of(address)}, {what} ({reason}); {cure}")

    def set(self, address: Address, kind: DataType, value: int, what: str, cure: str) -> None:
        """Write a setting unless the node has it already, and read it back."""
        if self.read(address, kind) == value:
            return
        self.write(address, kind, value, what, cure)
        if (kept := self.read(address, kind)) != value:
            raise Refusal(
                f"did not keep {_shown(value)} in {name_of(address)}, {what} (it reads {_shown(kept)}); {cure}"
            )

    def offer(self, address: Address, kind: DataType, value: int) -> bool:
        """As set(), for a setting that the node may decline. Return whether it has it now."""
        try:
            self.set(address, kind, value, "", "")
        except Refusal:
            return False
        return True

    def await_value(self, address: Address, kind: DataType, value: int, mask: int = -1) -> int | None:
        """Give the node time to show a value in the bits of `mask`. Return what it showed last."""
        give_up_s = time.monotonic() + SDO_TIMEOUT_S
        while (shown := self.read(address, kind)) is not None and shown & mask != value:
            if time.monotonic() > give_up_s:
                break
            time.sleep(POLL_S)
        return shown

    def send(self, can_id: int, data: bytes) -> None:
        if not self.is_dry:
            self._network.send_message(can_id & ~REMOTE_FRAME, data, remote=bool(can_id & REMOTE_FRAME))

    def manage(self, command: int) -> None:
        self.send(NMT_ID, bytes([command, self.number]))


def _shown(value: int | None) -> str:
    return "nothing" if value is None else f"{value:#x}" if value > 0xFFFF else str(value)


@contextmanager
def talking_to(
    wire: socket.socket, joint: str, link: str, number: int, eds: Eds | None, *, is_dry: bool
) -> Iterator[Node]:
    """Yield the node. Whatever it was refused for leaves as one DeviceError, with the node's name on it."""
    where = f"{joint} (node {number} on {link})"
    with SocketBus(wire) as bus:
        listener = _Listener(canopen.Network(bus))
        node = Node(listener, number, eds, is_dry)
        notifier = can.Notifier(bus, [listener], timeout=0.002)  # Stopping waits for this timeout.
        try:
            yield node
        except Refusal as refusal:
            node.refusals.append(str(refusal))
        except (canopen.SdoCommunicationError, can.CanError) as error:
            raise DeviceError(
                f"{where} does not answer ({error}); check its power, node number, bit rate and termination"
            ) from error
        finally:
            notifier.stop()
    if node.refusals:
        raise RefusedError(f"{where} " + ". It also ".join(node.refusals))
