import numpy as np
from numpy.typing import NDArray

from hil.core.controller import Controller
from hil_drivers.joints import Joints

class Guidance(Controller):
    def __init__(self, joints: Joints, limits: NDArray[np.void]) -> None: ...
