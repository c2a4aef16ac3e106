import numpy as np
from numpy.typing import NDArray

from hil.core.clock import Clock
from hil.core.controller import Controller, Observer
from hil.core.exchange import Board
from hil_drivers.joints import Joints

class Truth(Observer):
    def __init__(self, joints: Joints, board: Board) -> None: ...

class Saboteur(Controller):
    def __init__(self, joints: Joints, clock: Clock, faults: NDArray[np.void]) -> None: ...
