from hil_drivers.canopen.mock.dictionary import Dictionary
from hil_drivers.canopen.mock.node import CanopenNode
from hil_drivers.canopen.valve import Cia408Drive
from hil_drivers.mock.joint import MockJoint

class FluidPowerDrive(CanopenNode):
    def __init__(self, joint: MockJoint, dictionary: Dictionary, drive: Cia408Drive) -> None: ...
