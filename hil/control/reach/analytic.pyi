from hil.control.reach.target import HandTarget
from hil.control.reach.view import View
from hil.core.controller import Controller
from hil.rig.schema import Rig
from hil.rig.task_schema import ReachTask
from hil_drivers.joints import Joints

class AnalyticKinematics(Controller):
    def __init__(
        self, joints: Joints, target: HandTarget, view: View, rig: Rig, settings: ReachTask
    ) -> None: ...
