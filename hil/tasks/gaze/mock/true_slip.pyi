from collections.abc import Sequence

from hil.bodies import Bodies
from hil.core.axes import Array
from hil.tasks.gaze.score import MeasuredSlip
from hil_drivers.joints import Joints

class TrueSlip(MeasuredSlip):
    def __init__(
        self, joints: Joints, bodies: Bodies, eyes: Sequence[tuple[int, Array]], target_m: Sequence[float]
    ) -> None: ...
