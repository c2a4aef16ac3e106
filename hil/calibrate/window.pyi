import numpy as np
from numpy.typing import NDArray

from hil.core.controller import Controller
from hil_drivers.joints import Joints

class PositionWindow(Controller):
    def __init__(self, joints: Joints, controller: Controller, window: NDArray[np.float64]) -> None: ...
