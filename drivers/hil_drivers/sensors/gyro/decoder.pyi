from collections.abc import Iterable, Sequence

from hil_drivers.sensors.gyro.iio import Channel
from hil_drivers.sensors.sensor import Sensor
from hil_drivers.signals import Signals

class GyroDecoder(Sensor):
    def __init__(
        self,
        signals: Signals,
        name: str,
        timeout_s: float,
        null_mv: Iterable[float],
        span_mv: Iterable[float],
        rad_s_per_mv: Iterable[Iterable[float]],
    ) -> None: ...
    def expect_records(self, channels: Sequence[Channel], size: int, period_s: float) -> None: ...
