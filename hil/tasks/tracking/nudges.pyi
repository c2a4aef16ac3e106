from typing import final

import numpy as np
from numpy.typing import NDArray

from hil_drivers.joints import Joints

@final
class Nudges:
    def __init__(self, joints: Joints, limits: NDArray[np.void], breakaway_share: float) -> None: ...
