from hil_drivers.canbus.message import Traffic
from hil_drivers.canbus.settings import DrivePlan
from hil_drivers.canopen.cyclic import CanopenDriver
from hil_drivers.canopen.servo_settings import ServoSettings
from hil_drivers.joints import Joints

class ServoDriver(CanopenDriver):
    def __init__(self, joints: Joints, settings: ServoSettings, plan: DrivePlan) -> None: ...
    @property
    def found(self) -> object: ...
    def adopt(self, found: object, traffic: Traffic, start_bits: int, following_bits: int) -> None: ...
