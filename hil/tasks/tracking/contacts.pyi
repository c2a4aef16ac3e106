from typing import final

import numpy as np
from numpy.typing import NDArray

from hil.core.settings import GuardSettings
from hil.dynamics.model import Model
from hil_drivers.joints import Joints

@final
class Contacts:
    def __init__(
        self, joints: Joints, model: Model, limits: NDArray[np.void], guard: GuardSettings
    ) -> None: ...
