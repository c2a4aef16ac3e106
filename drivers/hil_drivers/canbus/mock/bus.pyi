from collections.abc import Sequence

import numpy as np

from hil_drivers.canbus.settings import BusSettings
from hil_drivers.mock.device import MockDevice
from hil_drivers.mock.faults import Faults

class MockNode: ...

class MockBus(MockDevice):
    def __init__(
        self,
        link: BusSettings,
        fd: int,
        host_fd: int,
        nodes: Sequence[MockNode],
        faults: Faults,
        rng: np.random.Generator,
    ) -> None: ...
