from hil_drivers.canbus.drive import CanDriver
from hil_drivers.canbus.settings import DrivePlan
from hil_drivers.canopen.settings import CanopenSettings
from hil_drivers.joints import Joints

class CanopenDriver(CanDriver):
    def __init__(self, joints: Joints, settings: CanopenSettings, plan: DrivePlan) -> None: ...

class SpoolDriver(CanopenDriver):
    def __init__(
        self,
        joints: Joints,
        settings: CanopenSettings,
        plan: DrivePlan,
        spool_per_torque: float,
        integral_time_s: float,
        full_spool_speed: float,
        overlap: float,
    ) -> None: ...
