from hil.core.controller import Controller
from hil.rig.schema import Rig
from hil_drivers.joints import Joints

class Withdrawal(Controller):
    def __init__(self, joints: Joints, rig: Rig) -> None: ...
