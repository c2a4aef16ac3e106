import numpy as np
from numpy.typing import NDArray

from hil.core.controller import Controller
from hil.tasks.tracking.lookahead import Lookahead
from hil.tasks.tracking.rigid_body import RigidBodyDynamics
from hil_drivers.joints import Joints

def carried_by_feedback(joints: Joints, limits: NDArray[np.void]) -> NDArray[np.float64]: ...

class ArmingLoad(Controller):
    def __init__(
        self, lookahead: Lookahead, bodies: RigidBodyDynamics | None, limits: NDArray[np.void]
    ) -> None: ...
