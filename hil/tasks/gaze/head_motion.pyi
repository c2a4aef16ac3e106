from collections.abc import Sequence

from hil.core.axes import Array
from hil.core.controller import Controller
from hil_drivers.joints import Joints

HEAD_MOTION: tuple[str, ...]
HEAD_MOTION_UNITS: tuple[str, ...]

class HeadMotionFilter(Controller):
    def __init__(
        self, joints: Joints, carriers: Sequence[int], axes: Array, base: Array, sight: Array, gyro: str
    ) -> None: ...
