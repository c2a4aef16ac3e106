import numpy as np
from numpy.typing import NDArray

from hil.core.controller import Controller
from hil.core.exchange import Ring
from hil_drivers.joints import Joints

BRAKING_S: float
CAPACITY: int
LIMIT_MARGIN: float

class Follower(Controller):
    waypoints: Ring
    def __init__(self, joints: Joints, limits: NDArray[np.void]) -> None: ...
