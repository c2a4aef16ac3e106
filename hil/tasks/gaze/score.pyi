from hil.core.controller import Observer
from hil_drivers.joints import Joints

class MeasuredSlip(Observer):
    def __init__(self, joints: Joints, n_eyes: int, slip: str) -> None: ...
