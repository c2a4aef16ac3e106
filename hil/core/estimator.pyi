import numpy as np
from numpy.typing import NDArray

from hil.core.settings import GuardSettings
from hil_drivers.joints import Joints

class Estimator:
    def __init__(
        self, joints: Joints, limits: NDArray[np.void], guard: GuardSettings, sticking_share: float = 0
    ) -> None: ...
