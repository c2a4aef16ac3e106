import numpy as np
from numpy.typing import NDArray

from hil.core.controller import Controller
from hil.tasks.gaze.eyes import EyeJoints
from hil.tasks.gaze.task import GazeTask
from hil_drivers.joints import Joints

LIMIT_MARGIN: float

class Reflexes(Controller):
    def __init__(
        self,
        joints: Joints,
        n_eyes: int,
        eyes: EyeJoints,
        limits: NDArray[np.void],
        vision: str,
        settings: GazeTask,
    ) -> None: ...
