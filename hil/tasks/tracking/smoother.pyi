from hil.core.controller import Controller
from hil.tasks.tracking.lookahead import Lookahead
from hil.tasks.tracking.rigid_body import RigidBodyDynamics

class Smoother(Controller):
    def __init__(self, lookahead: Lookahead, rate_hz: float, window_s: float) -> None: ...

class ResidualSmoother(Smoother):
    def __init__(
        self, lookahead: Lookahead, rate_hz: float, window_s: float, nominal: RigidBodyDynamics
    ) -> None: ...
