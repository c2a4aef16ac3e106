from hil.bodies import Bodies
from hil_drivers.sensors.vision.driver import StereoCameras

class View:
    def __init__(self, bodies: Bodies) -> None: ...

class StereoView(View):
    def __init__(self, bodies: Bodies, cameras: StereoCameras, key: str) -> None: ...
