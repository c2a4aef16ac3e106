from hil_drivers.canbus.drive import CanDriver
from hil_drivers.canbus.settings import DrivePlan
from hil_drivers.canopen.settings import CanopenSettings
from hil_drivers.joints import Joints

class CanopenDriver(CanDriver):
    def __init__(self, joints: Joints, settings: CanopenSettings, plan: DrivePlan) -> None: ...
