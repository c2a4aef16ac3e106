from hil_drivers.canbus.mock.drive import MockDrive
from hil_drivers.dbc.protocol import Protocol
from hil_drivers.mock.joint import MockJoint

class Motor(MockDrive):
    def __init__(self, joint: MockJoint, protocol: Protocol, watchdog_s: float) -> None: ...
