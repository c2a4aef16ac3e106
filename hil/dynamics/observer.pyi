from typing import final

from hil.dynamics.physics import Physics

@final
class Observer:
    external: memoryview
    threshold: memoryview
    excess: float
    culprit: int
    may_gain: bool
    def __init__(self, physics: Physics, stride: int) -> None: ...
