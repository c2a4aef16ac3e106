import numpy as np
from numpy.typing import NDArray

from hil.bodies import Bodies
from hil.rig.schema import Rig

class Plant:
    bodies: Bodies
    step_s: float
    def __init__(self, rig: Rig, faults: NDArray[np.void], rng: np.random.Generator) -> None: ...
