from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hil.core.controller import Controller
from hil.tasks.gaze.task import GazeTask
from hil_drivers.joints import Joints

HEAD_MOTION: tuple[str, ...]
HEAD_MOTION_UNITS: tuple[str, ...]
LIMIT_MARGIN: float

class HeadMotionFilter(Controller):
    def __init__(self, joints: Joints, neck: Sequence[int], gyro: str) -> None: ...

class Reflexes(Controller):
    def __init__(
        self, joints: Joints, eyes: Sequence[int], limits: NDArray[np.void], vision: str, settings: GazeTask
    ) -> None: ...
