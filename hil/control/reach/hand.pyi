from hil.control.reach.view import View
from hil.core.controller import Observer
from hil.rig.sensor_schema import Vision
from hil_drivers.joints import Joints

class HandSensor(Observer):
    axes: tuple[str, ...]
    unit: str

class SeenHand(HandSensor):
    def __init__(self, joints: Joints, vision: Vision) -> None: ...

class ModelledHand(HandSensor):
    def __init__(self, joints: Joints, view: View) -> None: ...

class MeasuredError(Observer):
    def __init__(self, joints: Joints, hand: HandSensor) -> None: ...

class TrueError(Observer):
    def __init__(self, joints: Joints, hand: HandSensor, view: View) -> None: ...
