import numpy as np
from numpy.typing import NDArray

from hil.mock.dictionary import Dictionary
from hil.mock.drives import MockDrive
from hil.mock.plant import Plant
from hil_drivers.canbus.message import Quantity

class CanopenNode(MockDrive):
    heartbeat_s: float
    def __init__(
        self, plant: Plant, joint: int, faults: NDArray[np.void], dictionary: Dictionary
    ) -> None: ...
    def write_control_word(self, word: int) -> None: ...
    def readings(self) -> dict[Quantity, float]: ...

class FluidPowerDrive(CanopenNode): ...
class MotionDrive(CanopenNode): ...
