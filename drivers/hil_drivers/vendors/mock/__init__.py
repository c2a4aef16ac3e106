"""The mocks of the presets. They take a motor's settings from the rig, and nothing from its driver."""

import math

from hil_drivers.canbus.mock import MockProfile
from hil_drivers.mock.joint import MockJoint
from hil_drivers.vendors.damiao import DamiaoDrive
from hil_drivers.vendors.mit import CubeMarsDrive, MiniCheetahDrive
from hil_drivers.vendors.mock.mit import CubeMars, Damiao, MiniCheetah
from hil_drivers.vendors.mock.moteus import Moteus
from hil_drivers.vendors.mock.odrive import Odrive
from hil_drivers.vendors.mock.robstride import RobStride
from hil_drivers.vendors.moteus import MoteusDrive
from hil_drivers.vendors.odrive import OdriveDrive
from hil_drivers.vendors.robstride import RobStrideDrive

# The largest torque that each model's frames can hold, in N·m. Kept apart from the drivers' tables on purpose.
MODELS_BY_RANGE = {
    1: "DMH3510", 5: "AK40-10", 5.5: "RS05", 6: "EL05", 8: "AK45-10", 10: "DM4310 DMH6215 DMG6220", 12: "AK80-6",
    14: "RS00", 15: "AK60-6", 17: "RS01 RS02", 18: "AK80-9", 20: "DM6006", 25: "AK70-10", 28: "DM4340",
    32: "AK80-8", 34: "AK45-36", 36: "RS06", 40: "DM8006", 54: "DM8009", 60: "RS03", 65: "AK10-9", 120: "RS04",
    144: "AK80-64", 200: "DM10010 DM10010L",
}  # fmt: skip
RANGE_OF = {model: reach for reach, models in MODELS_BY_RANGE.items() for model in models.split()}
ODRIVE_WATCHDOG_S = 0.05  # What its owner is taken to have set, where the rig does not say.


class MockMiniCheetah(MockProfile):
    drive: MiniCheetahDrive

    def build(self, joint: MockJoint) -> MiniCheetah:
        """The first firmware, unless the rig gives the range that only the second lets its owner choose."""
        return MiniCheetah(
            joint, self.drive, self.drive.torque_range or 18, self.drive.torque_range is not None
        )


class MockCubeMars(MockProfile):
    drive: CubeMarsDrive

    def build(self, joint: MockJoint) -> CubeMars:
        return CubeMars(joint, self.drive, self.drive.torque_range or RANGE_OF[self.drive.model])


class MockDamiao(MockProfile):
    drive: DamiaoDrive

    def build(self, joint: MockJoint) -> Damiao:
        return Damiao(joint, self.drive, self.drive.torque_range or RANGE_OF[self.drive.model or ""])


class MockRobStride(MockProfile):
    drive: RobStrideDrive

    def build(self, joint: MockJoint) -> RobStride:
        return RobStride(joint, self.drive, RANGE_OF[self.drive.model])


class MockOdrive(MockProfile):
    drive: OdriveDrive

    def build(self, joint: MockJoint) -> Odrive:
        return Odrive(joint, self.drive, self.drive.watchdog_s or ODRIVE_WATCHDOG_S)


class MockMoteus(MockProfile):
    drive: MoteusDrive

    def build(self, joint: MockJoint) -> Moteus:
        return Moteus(
            joint, self.drive, {"servopos.position_min": math.nan, "servopos.position_max": math.nan}
        )
