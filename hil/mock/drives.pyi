import numpy as np
from numpy.typing import NDArray

from hil.mock.dictionary import Dictionary
from hil.mock.plant import Plant
from hil.mock.wire import Station
from hil_drivers.canbus import settings
from hil_drivers.canbus.message import Quantity, Traffic

class DbcDrive(Station):
    def __init__(
        self,
        plant: Plant,
        joint: int,
        faults: NDArray[np.void],
        settings: settings.DbcDrive,
        traffic: Traffic,
    ) -> None: ...

class CanopenDrive(Station):
    heartbeat_s: float
    def __init__(
        self, plant: Plant, joint: int, faults: NDArray[np.void], dictionary: Dictionary
    ) -> None: ...
    def write_control_word(self, word: int) -> None: ...
    def readings(self) -> dict[Quantity, float]: ...

class FluidPowerDrive(CanopenDrive): ...
class MotionDrive(CanopenDrive): ...
