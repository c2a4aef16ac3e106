import numpy as np
from numpy.typing import ArrayLike, NDArray

from hil.rig.schema import Rig

FRICTION_STEP: float

class RigidBodyDynamics:
    n_parameters: int
    def __init__(self, rig: Rig) -> None: ...
    def evaluate(self, state: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
