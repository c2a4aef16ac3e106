from hil_drivers.canbus.drive import CanDriver
from hil_drivers.canbus.settings import CanDriveSettings, DrivePlan
from hil_drivers.joints import Joints

MOST_STEPS: int

class ProtocolDriver(CanDriver):
    def __init__(self, joints: Joints, settings: CanDriveSettings, plan: DrivePlan) -> None: ...
    def set_muted(self, is_muted: bool) -> None: ...
