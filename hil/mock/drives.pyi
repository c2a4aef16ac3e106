import numpy as np
from numpy.typing import NDArray

from hil.mock.plant import Plant
from hil.mock.wire import Station
from hil_drivers.canbus import settings
from hil_drivers.canbus.message import Traffic

class MockDrive(Station): ...

class DbcDrive(MockDrive):
    def __init__(
        self,
        plant: Plant,
        joint: int,
        faults: NDArray[np.void],
        settings: settings.DbcDrive,
        traffic: Traffic,
    ) -> None: ...
