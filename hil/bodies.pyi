from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hil.description.source import ModelFile

FOLLOWER_DTYPE: np.dtype[np.void]

class Bodies:
    model: Any
    data: Any
    closed_loop: list[str]
    n_joints: int
    def __init__(self, source: ModelFile, payload: str | None = None, *, warn: bool = True) -> None: ...
    def body(self, name: str | None, key: str) -> Any: ...
    def hands(self, positions: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
