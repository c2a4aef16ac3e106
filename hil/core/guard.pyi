import numpy as np
from numpy.typing import NDArray

from hil.rig.schema import GuardSettings
from hil_drivers.joints import Joints

class Guard:
    def __init__(self, joints: Joints, limits: NDArray[np.void], settings: GuardSettings) -> None: ...
