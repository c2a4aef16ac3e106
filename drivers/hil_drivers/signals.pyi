from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hil_drivers.signal_info import Signal

class Signals:
    width: int
    by_name: dict[str, Signal]
    device_names: list[str]
    protected: set[str]
    def declare(self, name: str, unit: str | Sequence[str], labels: Sequence[str] = ()) -> Signal: ...
    def register_device(self, name: str) -> int: ...
    def view(self, name: str) -> NDArray[np.float64]: ...
