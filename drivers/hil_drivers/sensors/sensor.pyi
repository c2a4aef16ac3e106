import numpy as np
from numpy.typing import NDArray

from hil_drivers.cycle import Fault
from hil_drivers.device import Device

class Sensor(Device):
    name: str
    def poll(self, now_s: float) -> tuple[Fault, float, bool]: ...
    def replay(self, data: bytes, now_s: float = 0.0) -> dict[str, NDArray[np.float64]]: ...
