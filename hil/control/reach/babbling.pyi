from hil.core.controller import Controller
from hil.rig.schema import Rig
from hil.rig.task_schema import ReachTask
from hil_drivers.joints import Joints

class Babbler(Controller):
    def __init__(self, joints: Joints, rig: Rig, settings: ReachTask, seed: int) -> None: ...
