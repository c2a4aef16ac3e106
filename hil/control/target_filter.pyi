from typing import final

from hil.control.follower import Follower

REVERSAL_S: float
SPEED_SHARE: float
SPEED_UP_S: float

@final
class TargetFilter:
    def __init__(self, follower: Follower) -> None: ...
