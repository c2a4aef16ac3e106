from hil.control.hand import Hand
from hil.core.controller import Controller
from hil_drivers.joints import Joints

STIFFEST: float

class HandImpedance(Controller):
    def __init__(self, joints: Joints, hand: Hand) -> None: ...
