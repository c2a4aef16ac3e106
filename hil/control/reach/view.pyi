from hil.bodies import Bodies
from hil.rig.sensor_schema import Vision

class View:
    def __init__(self, bodies: Bodies) -> None: ...

class StereoView(View):
    def __init__(self, bodies: Bodies, vision: Vision) -> None: ...
