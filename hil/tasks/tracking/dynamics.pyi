from hil.control.learning import Learning
from hil.tasks.tracking.lookahead import Lookahead
from hil.tasks.tracking.rigid_body import RigidBodyDynamics
from hil.tasks.tracking.smoother import Smoother
from lwpr_c import LWPR

class InverseDynamics(Learning):
    def __init__(self, lookahead: Lookahead, smoother: Smoother, model: LWPR) -> None: ...

class ResidualDynamics(InverseDynamics):
    def __init__(
        self, lookahead: Lookahead, smoother: Smoother, model: LWPR, nominal: RigidBodyDynamics
    ) -> None: ...
