from typing import final

import numpy as np
from numpy.typing import NDArray

@final
class Kalman:
    mean: memoryview
    packed: memoryview
    def __init__(
        self, mean: NDArray[np.float64], variance: NDArray[np.float64], block: NDArray[np.intp]
    ) -> None: ...
    def covariance(self, start: int, end: int) -> NDArray[np.float64]: ...
