from hil_drivers.mock.joint import MockJoint
from hil_drivers.vendors.mock.shaft import ShaftDrive
from hil_drivers.vendors.odrive import OdriveDrive

class Odrive(ShaftDrive):
    def __init__(self, joint: MockJoint, settings: OdriveDrive, watchdog_s: float) -> None: ...
