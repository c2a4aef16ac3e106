"""The mocks of the CANopen profiles."""

from hil_drivers.canbus.mock import MockProfile
from hil_drivers.canopen.mock.dictionary import Dictionary
from hil_drivers.canopen.mock.node import FluidPowerDrive, MotionDrive
from hil_drivers.canopen.settings import CanopenSettings
from hil_drivers.mock.joint import MockJoint
from hil_drivers.mock.kinds import ActuatorKind


class MockCia402(MockProfile):
    drive: CanopenSettings

    def build(self, joint: MockJoint) -> MotionDrive:
        return MotionDrive(joint, Dictionary(self.drive, self.is_fd))


class MockCia408(MockProfile):
    drive: CanopenSettings

    def actuator(self) -> ActuatorKind:
        return super().actuator()._replace(is_hydraulic=True, takes_spool=self.drive.takes_spool)

    def build(self, joint: MockJoint) -> FluidPowerDrive:
        return FluidPowerDrive(joint, Dictionary(self.drive, self.is_fd))
