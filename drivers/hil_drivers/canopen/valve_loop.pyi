from hil_drivers.canbus.settings import DrivePlan
from hil_drivers.canopen.cyclic import CanopenDriver
from hil_drivers.canopen.valve import Cia408Drive
from hil_drivers.joints import Joints

class ValveDriver(CanopenDriver):
    def __init__(self, joints: Joints, settings: Cia408Drive, plan: DrivePlan) -> None: ...

class SpoolDriver(ValveDriver):
    def __init__(
        self,
        joints: Joints,
        settings: Cia408Drive,
        plan: DrivePlan,
        spool_per_torque: float,
        integral_time_s: float,
        full_spool_speed: float,
        overlap: float,
    ) -> None: ...
