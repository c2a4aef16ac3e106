from hil_drivers.sensors.framed import FramedSensor
from hil_drivers.signals import Signals

class VisionDecoder(FramedSensor):
    def __init__(self, signals: Signals, name: str, timeout_s: float, byte_s: float) -> None: ...
