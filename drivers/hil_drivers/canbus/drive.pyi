from hil_drivers.canbus.settings import CanDriveSettings, DrivePlan
from hil_drivers.joints import Joints

class Drive:
    def __init__(self, joints: Joints, settings: CanDriveSettings, plan: DrivePlan) -> None: ...
