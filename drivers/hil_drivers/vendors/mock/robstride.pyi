from hil_drivers.mock.joint import MockJoint
from hil_drivers.vendors.mock.shaft import ShaftDrive
from hil_drivers.vendors.preset import Preset

class RobStride(ShaftDrive):
    def __init__(self, joint: MockJoint, settings: Preset, torque_range: float) -> None: ...
