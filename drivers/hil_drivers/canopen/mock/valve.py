"""The mock of the CiA 408 profiles."""

from pathlib import Path

from hil_drivers.canbus.mock import MockProfile
from hil_drivers.canopen.mock.dictionary import Dictionary, described
from hil_drivers.canopen.mock.valve_node import FluidPowerDrive
from hil_drivers.canopen.valve import Cia408Drive
from hil_drivers.mock.joint import MockJoint
from hil_drivers.mock.kinds import ActuatorKind

OWN_EDS = Path(__file__).with_name("valve.eds")


class MockCia408(MockProfile):
    drive: Cia408Drive
    own_eds = OWN_EDS

    def actuator(self) -> ActuatorKind:
        return super().actuator()._replace(is_hydraulic=True, takes_spool=self.drive.takes_spool)

    def build(self, joint: MockJoint) -> FluidPowerDrive:
        drive = self.drive
        eds = described(drive.eds, self.own_eds, drive.node, (*drive.objects.values(), *drive.sdo))
        return FluidPowerDrive(joint, Dictionary(eds, drive.node, self.is_fd, 408), drive)
