from hil.bodies import Bodies
from hil.core.controller import Observer
from hil.rig.sensor_schema import Vision
from hil_drivers.joints import Joints

class MeasuredSlip(Observer):
    def __init__(self, joints: Joints, n_eyes: int, slip: str) -> None: ...

class TrueSlip(MeasuredSlip):
    def __init__(self, joints: Joints, n_eyes: int, bodies: Bodies, vision: Vision) -> None: ...
