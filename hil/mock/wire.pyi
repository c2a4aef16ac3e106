from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hil.mock.world import MockDevice
from hil_drivers.canbus.settings import LinkSettings

class Station: ...

class Wire(MockDevice):
    def __init__(
        self,
        link: LinkSettings,
        fd: int,
        host_fd: int,
        stations: Sequence[Station],
        faults: NDArray[np.void],
        rng: np.random.Generator,
    ) -> None: ...
