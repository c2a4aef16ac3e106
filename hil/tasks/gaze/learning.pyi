import numpy as np
from numpy.typing import NDArray

from hil.control.learning import Learning
from hil.tasks.gaze.reflexes import Reflexes
from hil_drivers.joints import Joints
from hil_drivers.sensors.vision.driver import VisionSettings
from lwpr_c import LWPR

class FeedbackErrorLearning(Learning):
    def __init__(
        self,
        joints: Joints,
        model: LWPR,
        reflexes: Reflexes,
        limits: NDArray[np.void],
        inertias_kg_m2: NDArray[np.float64],
        vision: VisionSettings,
        rate_hz: float,
    ) -> None: ...
