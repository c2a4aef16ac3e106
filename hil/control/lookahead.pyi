from hil.core.controller import Controller
from hil.rig.task_schema import LearnerSettings
from hil_drivers.joints import Joints

class Lookahead(Controller):
    def __init__(self, joints: Joints, rate_hz: float, settings: LearnerSettings) -> None: ...
