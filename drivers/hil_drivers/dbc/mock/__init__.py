"""The mock of the profile dbc."""

from hil_drivers.canbus.mock import MockProfile
from hil_drivers.dbc.mock.motor import Motor
from hil_drivers.dbc.protocol import Protocol
from hil_drivers.dbc.settings import DbcSettings
from hil_drivers.mock.joint import MockJoint


class MockDbcDrive(MockProfile):
    drive: DbcSettings
    traffic: Protocol

    def build(self, joint: MockJoint) -> Motor:
        return Motor(joint, self.traffic, self.drive.watchdog_s)
