from typing import Any

from hil.control.learning import Learning
from hil.core.axes import Array, Axes
from hil.tasks.reach.babbling import Babbler
from hil.tasks.reach.target import HandTarget
from hil.tasks.reach.task import ReachTask
from hil_drivers.joints import Joints
from lwpr_c import LWPR

FIELD_WIDTH: float
POSITION_SCALE: int
HAND_SCALE: float

def model_settings(axes: Axes, target: HandTarget) -> dict[str, Any]: ...

class LearnedKinematics(Learning):
    def __init__(
        self,
        joints: Joints,
        model: LWPR,
        target: HandTarget,
        babbler: Babbler,
        solution: Array,
        axes: Axes,
        settings: ReachTask,
    ) -> None: ...
