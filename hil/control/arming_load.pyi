from hil.control.lookahead import Lookahead
from hil.core.controller import Controller
from hil.rig.schema import Rig

class ArmingLoad(Controller):
    def __init__(self, lookahead: Lookahead, rig: Rig) -> None: ...
