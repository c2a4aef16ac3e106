from hil_drivers.canopen.mock.dictionary import Dictionary
from hil_drivers.canopen.mock.node import CanopenNode
from hil_drivers.canopen.servo_settings import ServoSettings
from hil_drivers.mock.joint import MockJoint

def stall_torque(joint: MockJoint) -> float: ...

class MotionDrive(CanopenNode):
    def __init__(
        self,
        joint: MockJoint,
        dictionary: Dictionary,
        drive: ServoSettings,
        position_scale: float,
        torque_scale: float,
    ) -> None: ...
