from hil_drivers.joints import Joints

class Smoother:
    def __init__(self, joints: Joints, rate_hz: float, window_s: float, lead_s: float) -> None: ...
