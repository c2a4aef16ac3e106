from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hil.rig.schema import Rig

class Bodies:
    model: Any
    data: Any
    closed_loop: list[str]
    n_joints: int
    def __init__(self, rig: Rig, payload: str | None = None, *, warn: bool = True) -> None: ...
    def body(self, name: str | None, key: str) -> object: ...
    def hands(self, positions: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
