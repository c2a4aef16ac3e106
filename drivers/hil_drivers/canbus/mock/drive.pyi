from hil_drivers.canbus.mock.bus import MockNode
from hil_drivers.mock.joint import MockJoint

class MockDrive(MockNode):
    def __init__(self, joint: MockJoint) -> None: ...
