from hil_drivers.canbus.mock.drive import MockDrive
from hil_drivers.mock.joint import MockJoint
from hil_drivers.vendors.preset import Preset

class ShaftDrive(MockDrive):
    def __init__(self, joint: MockJoint, settings: Preset) -> None: ...
