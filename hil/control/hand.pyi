from typing import final

from numpy.typing import ArrayLike

from hil.core.axes import Array
from hil.description.source import ModelFile

@final
class Hand:
    n_joints: int
    def __init__(self, source: ModelFile) -> None: ...
    def at(self, position: ArrayLike) -> tuple[Array, Array, Array]: ...
