from hil.bodies import Bodies
from hil.core.controller import Observer
from hil_drivers.joints import Joints

class JointScore(Observer):
    def __init__(self, joints: Joints, actual: str, unit: str = "rad") -> None: ...

class HandScore(JointScore):
    def __init__(self, joints: Joints, actual: str, bodies: Bodies) -> None: ...
