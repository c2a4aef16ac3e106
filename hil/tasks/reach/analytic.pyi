from hil.core.axes import Array, Axes
from hil.core.controller import Controller
from hil.tasks.reach.target import HandTarget
from hil.tasks.reach.task import ReachTask
from hil.tasks.reach.view import View
from hil_drivers.joints import Joints

class AnalyticKinematics(Controller):
    def __init__(
        self, joints: Joints, target: HandTarget, view: View, solution: Array, axes: Axes, settings: ReachTask
    ) -> None: ...
