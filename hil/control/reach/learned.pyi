from typing import Any

from hil.control.learning import Learning
from hil.control.reach.babbling import Babbler
from hil.control.reach.target import HandTarget
from hil.rig.schema import Rig
from hil.rig.task_schema import ReachTask
from hil_drivers.joints import Joints
from lwpr_c import LWPR

def model_settings(rig: Rig, target: HandTarget) -> dict[str, Any]: ...

class LearnedKinematics(Learning):
    def __init__(
        self, joints: Joints, model: LWPR, target: HandTarget, babbler: Babbler, rig: Rig, settings: ReachTask
    ) -> None: ...
