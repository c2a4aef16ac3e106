from typing import final

@final
class Ticks:
    def __init__(self, n_joints: int) -> None: ...
