import numpy as np
from numpy.typing import NDArray

from hil.control.feedback import Feedback
from hil.core.controller import Controller
from hil.tasks.reach.avoidance import Avoidance
from hil_drivers.joints import Joints

class VelocityLimiter(Controller):
    def __init__(
        self, joints: Joints, limits: NDArray[np.void], avoidance: Avoidance | None = None
    ) -> None: ...

class IntegralFeedback(Feedback):
    def __init__(self, joints: Joints, limits: NDArray[np.void], integral_s: float) -> None: ...
