from hil.core.controller import Controller
from hil_drivers.joints import Joints

class Overrides(Controller):
    def __init__(self, joints: Joints) -> None: ...
