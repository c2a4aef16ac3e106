from hil_drivers.canbus.settings import DrivePlan
from hil_drivers.canopen.valve_loop import SpoolDriver
from hil_drivers.hydraulic.driver import CylinderDrive
from hil_drivers.joints import Joints

class CylinderDriver(SpoolDriver):
    def __init__(
        self,
        joints: Joints,
        settings: CylinderDrive,
        plan: DrivePlan,
        speed_per_root_force: float,
        stiffness_n_m: float,
    ) -> None: ...
