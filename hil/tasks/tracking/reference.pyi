from hil_drivers.joints import Joints

class ReferenceVelocity:
    def __init__(self, joints: Joints) -> None: ...
