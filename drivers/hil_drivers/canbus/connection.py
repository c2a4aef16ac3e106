"""Opens a CAN link and readies its drives for the loop."""

import select
import socket
import struct
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

import can

from hil_drivers.canbus import commissioning
from hil_drivers.canbus.bus import CanBus
from hil_drivers.canbus.codec import unpack
from hil_drivers.canbus.drives import make_drive
from hil_drivers.canbus.message import EXTENDED_ID
from hil_drivers.canbus.plan import LinkPlan
from hil_drivers.canbus.settings import DbcDrive, DriveSettings
from hil_drivers.canbus.transport import SocketBus, socket_pair
from hil_drivers.connection import Connection, Finding
from hil_drivers.errors import DeviceError
from hil_drivers.joints import Joints

REPLY_TIMEOUT_S = 1.0
RELAY_POLL_S = 0.001
EXACT_ID = 0xDFFF_FFFF  # A filter's mask. Error frames have a filter of their own.


class CanConnection(Connection):
    def __init__(
        self,
        plan: LinkPlan,
        joints: Joints,
        open_wire: Callable[[], AbstractContextManager[socket.socket]],
        *,
        range_middles: Mapping[str, float],
        timeout_s: float,
        watchdog_s: float,
    ) -> None:
        self.name = plan.name
        self._plan = plan
        self._open_wire = open_wire
        self._watchdog_s = watchdog_s
        drives = [make_drive(joints, name, plan, timeout_s, range_middles[name]) for name in plan.drives]
        self.device = self._bus = CanBus(joints.signals, plan, drives, timeout_s)

    @contextmanager
    def opened(self) -> Iterator[int]:
        self._relay_ends = socket_pair()
        with self._relay_ends[0], self._relay_ends[1], self._open_wire() as self._wire:
            self._check_queue()
            self._configure(self._wire, self._plan.drives)
            self._filter(self._wire)
            yield self._wire.fileno()

    def reconfigure(self, held_joints: Collection[str], *, loop_is_running: bool) -> bool:
        others = {joint: drive for joint, drive in self._plan.drives.items() if joint not in held_joints}
        if len(others) == len(self._plan.drives):
            return False
        with self._relayed() if loop_is_running else nullcontext(self._wire) as wire:
            self._configure(wire, others)
        return True

    @contextmanager
    def _relayed(self) -> Iterator[socket.socket]:
        """The running loop takes every frame from the wire, so set-up has to talk through it."""
        near, far = self._relay_ends
        with SocketBus(near) as leftovers:
            while leftovers.recv(0):
                pass
        self._bus.relay_fd = far.fileno()
        try:
            yield near
            give_up_s = time.monotonic() + REPLY_TIMEOUT_S
            while select.select([far], [], [], 0)[0] and time.monotonic() < give_up_s:
                time.sleep(RELAY_POLL_S)  # The last frame, which starts a node, gets no reply to wait for.
        finally:
            self._bus.relay_fd = -1

    def _configure(self, wire: socket.socket, drives: Mapping[str, DriveSettings]) -> None:
        with commissioning.master_on(wire) as network:
            for joint, drive in drives.items():
                if not isinstance(drive, DbcDrive):
                    commissioning.configure(
                        network, joint, drive, self._plan.traffic[joint], self._watchdog_s
                    )
        for joint, drive in drives.items():
            if isinstance(drive, DbcDrive):
                self._ask_position(wire, joint, drive, drive.setup_frames)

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
        drive = self._plan.drives[joint]
        try:
            if isinstance(drive, DbcDrive):
                return Finding(joint, True, f"position {self._ask_position(wire, joint, drive, ()):.4f}")
            with commissioning.master_on(wire) as network:
                return Finding(joint, *commissioning.describe(network, joint, drive))
        except (DeviceError, ValueError) as error:
            return Finding(joint, False, str(error))

    def _filter(self, wire: socket.socket) -> None:
        """Let the kernel drop other devices' traffic, so that it cannot use up a cycle's reading."""
        if self._plan.link.interface == "socketcan":
            filters = b"".join(struct.pack("=II", can_id, EXACT_ID) for can_id in self._plan.incoming_ids)
            wire.setsockopt(socket.SOL_CAN_RAW, socket.CAN_RAW_FILTER, filters)

    def _check_queue(self) -> None:
        channel, needed = self._plan.link.channel, len(self._plan.outgoing)
        if self._plan.link.interface == "socketcan":
            length = int(Path("/sys/class/net", str(channel), "tx_queue_len").read_text())
            if 0 < length < needed:  # A virtual interface has no queue.
                raise DeviceError(
                    f"links.{self.name}: a cycle sends {needed} frames but the queue holds {length}; "
                    f"run: sudo ip link set {channel} txqueuelen {2 * needed}"
                )

    def _ask_position(
        self, wire: socket.socket, joint: str, drive: DbcDrive, first: tuple[tuple[int, str], ...]
    ) -> float:
        """Such a drive speaks only when spoken to, and its disable frame is the safe thing to say."""
        traffic = self._plan.traffic[joint]
        give_up_s = time.monotonic() + REPLY_TIMEOUT_S
        with SocketBus(wire) as bus:
            try:
                for can_id, payload in (*first, (traffic.command.can_id, drive.disable_frame)):
                    bus.send(
                        can.Message(
                            arbitration_id=can_id & ~EXTENDED_ID,
                            is_extended_id=can_id > 0x7FF,
                            is_fd=traffic.command.is_fd,
                            data=bytes.fromhex(payload),
                        )
                    )
                while (left_s := give_up_s - time.monotonic()) > 0 and (reply := bus.recv(left_s)):
                    can_id = reply.arbitration_id | (EXTENDED_ID if reply.is_extended_id else 0)
                    values = unpack(traffic.feedback[0], can_id, bytes(reply.data))
                    if values and not reply.is_error_frame:
                        return values["position"]
            except can.CanError as error:
                raise DeviceError(f"links.{self.name}: {error}; check that the interface is up") from error
        raise DeviceError(
            f"{joint} (node {drive.node} on {self.name}) does not answer; "
            "check its power, node number, feedback_id, bit rate and termination"
        )
