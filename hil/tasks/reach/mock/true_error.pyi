from hil.core.controller import Observer
from hil.tasks.reach.hand import HandSensor
from hil.tasks.reach.view import View
from hil_drivers.joints import Joints

class TrueError(Observer):
    def __init__(self, joints: Joints, hand: HandSensor, view: View) -> None: ...
