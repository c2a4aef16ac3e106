import numpy as np
from numpy.typing import ArrayLike, NDArray

from hil.description.source import ModelFile

FRICTION_STEP: float

class RigidBodyDynamics:
    n_parameters: int
    def __init__(self, source: ModelFile, limits: NDArray[np.void]) -> None: ...
    def evaluate(self, state: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
