import numpy as np
from numpy.typing import NDArray

from hil_drivers.signal_info import Signal

CAPACITY: int

class Signals:
    width: int
    by_name: dict[str, Signal]
    device_names: list[str]
    inputs: set[str]
    def __init__(self) -> None: ...
    def register_device(self, name: str) -> int: ...
    def view(self, name: str) -> NDArray[np.float64]: ...
