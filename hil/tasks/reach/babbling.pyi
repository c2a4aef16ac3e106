from hil.core.axes import Array, Axes
from hil.core.controller import Controller
from hil.tasks.reach.task import ReachTask
from hil_drivers.joints import Joints

N_POSTURES: int
SPEED_PER_SPAN: float
SPEED_SHARE: float
SLOWEST_HZ: float
FASTEST_HZ: float

class Babbler(Controller):
    def __init__(
        self, joints: Joints, solution: Array, axes: Axes, settings: ReachTask, seed: int
    ) -> None: ...
