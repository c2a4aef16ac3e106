from hil.control.lookahead import Lookahead
from hil.control.smoother import Smoother
from hil.core.controller import Controller
from hil.rig.schema import Rig

class NominalDynamics(Controller):
    def __init__(self, lookahead: Lookahead, rig: Rig) -> None: ...

class FittedDynamics(NominalDynamics):
    def __init__(self, lookahead: Lookahead, smoother: Smoother, rig: Rig) -> None: ...
