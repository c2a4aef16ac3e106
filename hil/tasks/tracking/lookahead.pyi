from hil.core.controller import Controller
from hil_drivers.joints import Joints

class Lookahead(Controller):
    lead_cycles: int
    def __init__(self, joints: Joints, rate_hz: float, lead_s: float, memory_s: float) -> None: ...
