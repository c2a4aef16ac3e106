from hil.tasks.reach.target import HandTarget
from hil_drivers.joints import Joints

class Sampler:
    def __init__(self, joints: Joints, target: HandTarget) -> None: ...
