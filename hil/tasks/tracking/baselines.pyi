import numpy as np
from numpy.typing import NDArray

from hil.control.learning import Adaptive
from hil.core.controller import Controller
from hil.tasks.tracking.lookahead import Lookahead
from hil.tasks.tracking.rigid_body import RigidBodyDynamics
from hil.tasks.tracking.smoother import Smoother

RIDGE: float
SMALL_SHARE: float
PRODUCTS_PER_CYCLE: int
MAX_FITTED_JOINTS: int

class NominalDynamics(Controller):
    def __init__(self, lookahead: Lookahead, dynamics: RigidBodyDynamics) -> None: ...

class FittedDynamics(Adaptive):
    def __init__(
        self, lookahead: Lookahead, smoother: Smoother, dynamics: RigidBodyDynamics, limits: NDArray[np.void]
    ) -> None: ...
