import numpy as np

from hil_drivers.mock.device import MockDevice
from hil_drivers.mock.faults import Faults
from hil_drivers.mock.ports import Port

class MockStream(MockDevice):
    def __init__(self, port: Port, faults: Faults, rng: np.random.Generator, byte_s: float) -> None: ...

class MockSampler(MockStream):
    def __init__(
        self,
        port: Port,
        faults: Faults,
        rng: np.random.Generator,
        rate_hz: float,
        latency_s: float,
        byte_s: float,
    ) -> None: ...
