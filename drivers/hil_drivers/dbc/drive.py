"""What every drive with its maker's own frames does to be set up, probed and run."""

import socket
from abc import abstractmethod
from typing import cast

from hil_drivers.canbus.drive import CanDriver
from hil_drivers.canbus.settings import CanDriveSettings, DrivePlan
from hil_drivers.connection import Finding
from hil_drivers.dbc.conversation import CHECK_THE_BUS, Conversation, Readings, conversation
from hil_drivers.dbc.cyclic import ProtocolDriver
from hil_drivers.dbc.protocol import Protocol
from hil_drivers.joints import Joints


class ProtocolDrive(CanDriveSettings):
    @abstractmethod
    def traffic(self, is_fd: bool) -> Protocol: ...

    @abstractmethod
    def examine(self, talk: Conversation, plan: DrivePlan, *, may_write: bool) -> Readings:
        """Refuse a drive that is not fit to run. Set-up also writes its settings, and hil doctor does not."""

    def driver(self, joints: Joints, plan: DrivePlan) -> CanDriver:
        return ProtocolDriver(joints, self, plan)

    def set_up(self, wire: socket.socket, plan: DrivePlan, driver: CanDriver) -> None:
        """A loop that is holding other joints must not talk to this drive meanwhile."""
        assert isinstance(driver, ProtocolDriver)
        driver.set_muted(True)
        try:
            self.configure(wire, plan)
        finally:
            driver.set_muted(False)

    def configure(self, wire: socket.socket, plan: DrivePlan) -> None:
        with conversation(wire, plan.joint, self.node, self.link) as talk:
            self.examine(talk, plan, may_write=True)

    def probe(self, wire: socket.socket, plan: DrivePlan) -> Finding:
        with conversation(wire, plan.joint, self.node, self.link) as talk:
            readings = self.examine(talk, plan, may_write=False)
        names = {"status_word": "status", "error_code": "error"}
        codes = [
            f"{names[name]} {int(value):#x}" for name, value in readings.items() if name in names and value
        ]
        return Finding(plan.joint, True, ", ".join([f"position {readings['position']:.4f}", *codes]))


def protocol_of(plan: DrivePlan) -> Protocol:
    return cast(Protocol, plan.traffic)


def read_disabled(talk: Conversation, plan: DrivePlan, cure: str = CHECK_THE_BUS) -> Readings:
    """Send what the loop sends to a disabled drive, and wait for all the feedback that the loop will need."""
    protocol = protocol_of(plan)
    talk.forget()
    talk.send(*protocol.disable, *protocol.polls)
    return talk.read(protocol.feedback, cure)
