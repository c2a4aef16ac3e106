"""Opens a CAN link and readies its drives for the loop."""

import select
import socket
import struct
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from hil_drivers.canbus.bus import CanBus
from hil_drivers.canbus.message import Message
from hil_drivers.canbus.plan import BusPlan
from hil_drivers.canbus.transport import REPLY_TIMEOUT_S, SocketBus, socket_pair
from hil_drivers.connection import Connection, Finding
from hil_drivers.errors import DeviceError
from hil_drivers.joints import Joints

RELAY_POLL_S = 0.001  # About a cycle, in which the loop passes the frame on.
KEEP_ALIVES_IN_WATCHDOG = 5  # So that a few may be lost in a row.
EXACT_ID = 0xDFFF_FFFF  # A filter's mask. Error frames have a filter of their own.


class CanConnection(Connection):
    def __init__(
        self,
        plan: BusPlan,
        joints: Joints,
        open_wire: Callable[[], AbstractContextManager[socket.socket]],
        *,
        timeout_s: float,
        watchdog_s: float,
    ) -> None:
        self.name = plan.name
        self._plan = plan
        self._open_wire = open_wire
        self._drive_plans = {joint: plan.drive_plan(joint, timeout_s, watchdog_s) for joint in plan.joints}
        planned = [(drive, self._drive_plans[joint]) for joint, drive in plan.drives.items()]
        self._drivers = {each.joint: drive.driver(joints, each) for drive, each in planned}
        # A stall that the loop rides through must not add up with this gap to the watchdog's time.
        keep_alive_s = min(watchdog_s - timeout_s, watchdog_s / KEEP_ALIVES_IN_WATCHDOG)
        self.device = self._bus = CanBus(
            joints.signals, plan, list(self._drivers.values()), timeout_s, keep_alive_s
        )
        self._keep_alives: set[Message] = set()
        for drive, each in planned:
            self._keep_alive(drive.keep_alive(each))

    def _keep_alive(self, message: Message | None) -> None:
        if message and message not in self._keep_alives:
            self._keep_alives.add(message)
            self._bus.add_keep_alive(message)

    @contextmanager
    def opened(self) -> Iterator[int]:
        self._relay_ends = socket_pair()
        with self._relay_ends[0], self._relay_ends[1], self._open_wire() as self._wire:
            self._configure(self._wire, held_joints=())
            self._check_queue()  # After set-up, which may have found more to send.
            self._filter(self._wire)
            yield self._wire.fileno()

    def reconfigure(self, held_joints: Collection[str], *, loop_is_running: bool) -> None:
        with self._relayed() if loop_is_running else nullcontext(self._wire) as wire:
            self._configure(wire, held_joints)

    def is_active(self, joint: str, *, loop_is_running: bool) -> bool | None:
        with self._relayed() if loop_is_running else nullcontext(self._wire) as wire:
            return self._plan.drives[joint].is_active(wire, self._drive_plans[joint])

    @contextmanager
    def _relayed(self) -> Iterator[socket.socket]:
        """The running loop takes every frame from the wire, so set-up has to talk through it."""
        near, far = self._relay_ends
        with SocketBus(near) as leftovers:
            while leftovers.recv(0):
                pass
        self._bus.relay_through(far.fileno())
        try:
            yield near
            give_up_s = time.monotonic() + REPLY_TIMEOUT_S
            while select.select([far], [], [], 0)[0] and time.monotonic() < give_up_s:
                time.sleep(RELAY_POLL_S)  # The last frame, which starts a node, gets no reply to wait for.
        finally:
            self._bus.relay_through(-1)

    def _configure(self, wire: socket.socket, held_joints: Collection[str]) -> None:
        for joint, drive in self._plan.drives.items():
            if joint not in held_joints:
                self._keep_alive(drive.set_up(wire, self._drive_plans[joint], self._drivers[joint]))

    def home(self, joint: str, *, search: bool) -> float:
        with self._open_wire() as wire:
            return self._plan.drives[joint].home(wire, self._drive_plans[joint], search=search)

    def probe(self) -> list[Finding]:
        try:
            with self._open_wire() as wire:
                self._check_queue()
                return [
                    Finding(self.name, True, f"open, at {self._plan.load:.0%} load"),
                    *(self._probe_drive(wire, joint) for joint in self._plan.drives),
                ]
        except DeviceError as error:
            return [Finding(self.name, False, str(error))]

    def _probe_drive(self, wire: socket.socket, joint: str) -> Finding:
        try:
            return self._plan.drives[joint].probe(wire, self._drive_plans[joint])
        except (DeviceError, ValueError) as error:
            return Finding(joint, False, str(error))

    def _filter(self, wire: socket.socket) -> None:
        """Let the kernel drop other devices' traffic, so that it cannot use up a cycle's reading."""
        if self._plan.link.interface == "socketcan":
            filters = b"".join(
                struct.pack("=II", can_id, EXACT_ID & ~free_bits)
                for can_id, free_bits in self._plan.incoming_ids
            )
            wire.setsockopt(socket.SOL_CAN_RAW, socket.CAN_RAW_FILTER, filters)

    def _check_queue(self) -> None:
        channel, needed = self._plan.link.channel, len(self._plan.outgoing) + len(self._keep_alives)
        if self._plan.link.interface == "socketcan":
            length = int(Path("/sys/class/net", str(channel), "tx_queue_len").read_text())
            if 0 < length < needed:  # A virtual interface has no queue.
                raise DeviceError(
                    f"links.{self.name}: a cycle sends {needed} frames but the queue holds {length}; "
                    f"run: sudo ip link set {channel} txqueuelen {2 * needed}"
                )
