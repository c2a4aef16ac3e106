from collections.abc import Sequence

from hil_drivers.sensors.framed import FramedSensor
from hil_drivers.signals import Signals

class XsensDecoder(FramedSensor):
    def __init__(
        self, signals: Signals, name: str, timeout_s: float, byte_s: float, latency_s: float = 0.0
    ) -> None: ...
    def expect_legacy(self, items: Sequence[tuple[int, int]], size: int, period_s: float) -> None: ...

def item_size(identifier: int) -> int: ...
