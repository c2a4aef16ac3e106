from hil_drivers.mock.joint import MockJoint
from hil_drivers.vendors.mit import MitPreset, MuteMotor
from hil_drivers.vendors.mock.shaft import ShaftDrive

class MitMotor(ShaftDrive):
    def __init__(self, joint: MockJoint, settings: MitPreset, torque_range: float) -> None: ...

class MiniCheetah(MitMotor):
    def __init__(
        self, joint: MockJoint, settings: MuteMotor, torque_range: float, is_second_firmware: bool
    ) -> None: ...

class CubeMars(MitMotor):
    def __init__(self, joint: MockJoint, settings: MuteMotor, torque_range: float) -> None: ...

class Damiao(MitMotor):
    def __init__(self, joint: MockJoint, settings: MitPreset, torque_range: float) -> None: ...
