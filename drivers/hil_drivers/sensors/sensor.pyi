import numpy as np
from numpy.typing import NDArray

from hil_drivers.device import Device
from hil_drivers.signals import Signals

BACKLOG_READS: int

class Sensor(Device):
    name: str
    def __init__(
        self, signals: Signals, name: str, timeout_s: float, bytes_per_cycle: int, longest_frame: int
    ) -> None: ...
    def replay(self, data: bytes, now_s: float = 0.0) -> dict[str, NDArray[np.float64]]: ...
