from hil.core.controller import Observer
from hil.tasks.reach.view import View
from hil_drivers.joints import Joints
from hil_drivers.sensors.vision.driver import VisionSettings

class HandSensor(Observer):
    axes: tuple[str, ...]
    unit: str
    def __init__(self, joints: Joints, axes: tuple[str, ...], unit: str) -> None: ...

class SeenHand(HandSensor):
    def __init__(self, joints: Joints, vision: VisionSettings) -> None: ...

class ModelledHand(HandSensor):
    def __init__(self, joints: Joints, view: View) -> None: ...

class MeasuredError(Observer):
    def __init__(self, joints: Joints, hand: HandSensor) -> None: ...
