from typing import final

@final
class TargetStream:
    def __init__(self, n_joints: int) -> None: ...
