import numpy as np
from numpy.typing import NDArray

from hil_drivers.device import Device

class Sensor(Device):
    name: str
    def replay(self, data: bytes, now_s: float = 0.0) -> dict[str, NDArray[np.float64]]: ...
