from hil_drivers.canopen.mock.dictionary import Dictionary
from hil_drivers.canopen.mock.node import CanopenNode
from hil_drivers.canopen.valve import ValveDrive
from hil_drivers.mock.joint import MockJoint

class FluidPowerDrive(CanopenNode):
    def __init__(self, joint: MockJoint, dictionary: Dictionary, drive: ValveDrive) -> None: ...
