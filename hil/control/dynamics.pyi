from hil.control.learning import Learning
from hil.control.lookahead import Lookahead
from hil.control.smoother import Smoother
from hil.rig.schema import Rig
from lwpr_c import LWPR

class InverseDynamics(Learning):
    def __init__(self, lookahead: Lookahead, smoother: Smoother, model: LWPR) -> None: ...

class ResidualDynamics(InverseDynamics):
    def __init__(self, lookahead: Lookahead, smoother: Smoother, model: LWPR, rig: Rig) -> None: ...
