from typing import final

import numpy as np
from numpy.typing import NDArray

from hil.dynamics.layout import Layout
from hil.dynamics.robot import Robot

@final
class Motion:
    has_begun: bool
    def __init__(self, layout: Layout) -> None: ...
    @property
    def robot(self) -> Robot: ...
    @property
    def memory(self) -> memoryview: ...
    @property
    def rows(self) -> memoryview: ...

def link_regressor(
    robot: Robot,
    positions: NDArray[np.float64],
    velocities: NDArray[np.float64],
    accelerations: NDArray[np.float64],
) -> NDArray[np.float64]: ...
