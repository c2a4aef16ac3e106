import numpy as np
from numpy.typing import NDArray

from hil.core.controller import Controller
from hil.tasks.tracking.lookahead import Lookahead
from hil.tasks.tracking.rigid_body import RigidBodyDynamics

class ArmingLoad(Controller):
    def __init__(
        self, lookahead: Lookahead, bodies: RigidBodyDynamics | None, limits: NDArray[np.void]
    ) -> None: ...
