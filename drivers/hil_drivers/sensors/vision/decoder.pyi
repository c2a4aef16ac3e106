from hil_drivers.sensors.framed import FramedSensor
from hil_drivers.signals import Signals

SIDES: tuple[str, ...]
SLIP_AXES: tuple[str, ...]
PIXEL_AXES: tuple[str, ...]

class VisionDecoder(FramedSensor):
    def __init__(self, signals: Signals, name: str, timeout_s: float, byte_s: float) -> None: ...
