import numpy as np
from numpy.typing import NDArray

from hil.control.follower import Follower
from hil.core.controller import Controller
from hil.tasks.reach.hand import HandSensor
from hil_drivers.joints import Joints

LONGEST_DELAY_S: float

class HandTarget(Controller):
    follower: Follower
    def __init__(
        self, joints: Joints, hand: HandSensor, limits: NDArray[np.void], gain_per_s: float, rate_hz: float
    ) -> None: ...
