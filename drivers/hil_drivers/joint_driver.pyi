from hil_drivers.joints import Joints

class JointDriver:
    def __init__(self, joints: Joints, name: str, timeout_s: float) -> None: ...
