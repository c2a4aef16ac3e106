"""The kind of drive that a rig names with profile = "dbc"."""

import socket
import time

import can

from hil_drivers.canbus.codec import unpack
from hil_drivers.canbus.drive import CanDriver
from hil_drivers.canbus.message import EXTENDED_ID, Traffic
from hil_drivers.canbus.settings import DrivePlan
from hil_drivers.canbus.transport import REPLY_TIMEOUT_S, SocketBus
from hil_drivers.connection import Finding
from hil_drivers.dbc.cyclic import DbcDriver
from hil_drivers.dbc.messages import dbc_traffic
from hil_drivers.dbc.settings import DbcSettings
from hil_drivers.errors import DeviceError
from hil_drivers.joints import Joints


class DbcDrive(DbcSettings):
    def traffic(self, is_fd: bool) -> Traffic:
        return dbc_traffic(self)

    def driver(self, joints: Joints, plan: DrivePlan) -> CanDriver:
        return DbcDriver(joints, self, plan)

    def configure(self, wire: socket.socket, plan: DrivePlan) -> None:
        self._ask_position(wire, plan, self.setup_frames)

    def probe(self, wire: socket.socket, plan: DrivePlan) -> Finding:
        return Finding(plan.joint, True, f"position {self._ask_position(wire, plan, ()):.4f}")

    def _ask_position(
        self, wire: socket.socket, plan: DrivePlan, first: tuple[tuple[int, str], ...]
    ) -> float:
        """Such a drive only ever replies, and its disable frame is the safe thing to send."""
        traffic = plan.traffic
        give_up_s = time.monotonic() + REPLY_TIMEOUT_S
        with SocketBus(wire) as bus:
            try:
                for can_id, payload in (*first, (traffic.command.can_id, self.disable_frame)):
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
                raise DeviceError(f"links.{self.link}: {error}; check that the interface is up") from error
        raise DeviceError(
            f"{plan.joint} (node {self.node} on {self.link}) does not answer; "
            "check its power, node number, feedback_id, bit rate and termination"
        )
