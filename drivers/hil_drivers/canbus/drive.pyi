from hil_drivers.canbus.settings import CanDriveSettings, DrivePlan
from hil_drivers.joint_driver import JointDriver
from hil_drivers.joints import Joints

class CanDriver(JointDriver):
    def __init__(self, joints: Joints, settings: CanDriveSettings, plan: DrivePlan) -> None: ...
