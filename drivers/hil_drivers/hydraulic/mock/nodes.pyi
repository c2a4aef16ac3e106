from hil_drivers.canopen.mock.dictionary import Dictionary
from hil_drivers.canopen.mock.node import CanopenNode
from hil_drivers.hydraulic.driver import CylinderDrive
from hil_drivers.hydraulic.settings import InputSettings
from hil_drivers.mock.faults import Faults
from hil_drivers.mock.joint import MockJoint

class Attachment(MockJoint): ...
class Channel: ...

class Encoder(CanopenNode):
    def __init__(
        self, attachment: Attachment, dictionary: Dictionary, measured: MockJoint, drive: CylinderDrive
    ) -> None: ...

class AnalogueModule(CanopenNode):
    def __init__(self, attachment: Attachment, dictionary: Dictionary) -> None: ...
    def wire(self, joint: MockJoint, faults: Faults, key: str, settings: InputSettings) -> None: ...
