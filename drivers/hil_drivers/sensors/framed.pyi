from hil_drivers.sensors.sensor import Sensor
from hil_drivers.signals import Signals

class FramedSensor(Sensor):
    def __init__(
        self,
        signals: Signals,
        name: str,
        timeout_s: float,
        byte_s: float,
        first_byte: int,
        longest_frame: int,
    ) -> None: ...
