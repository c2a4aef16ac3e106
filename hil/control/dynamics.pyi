from hil.control.learning import Learning
from hil.core.controller import Controller
from hil.rig.schema import Rig
from hil.rig.task_schema import LearnerSettings
from hil_drivers.joints import Joints
from lwpr_c import LWPR

class InverseDynamics(Learning):
    def __init__(self, joints: Joints, model: LWPR, rate_hz: float, settings: LearnerSettings) -> None: ...

class ResidualDynamics(InverseDynamics):
    def __init__(self, joints: Joints, model: LWPR, rig: Rig) -> None: ...

class Sampler(Controller):
    def __init__(self, joints: Joints, rate_hz: float, settings: LearnerSettings) -> None: ...
