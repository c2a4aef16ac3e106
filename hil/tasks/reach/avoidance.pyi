from hil.bodies import FOLLOWER_DTYPE as FOLLOWER_DTYPE
from hil.core.axes import Axes
from hil.description.clearance import Clearance

MAX_DAMPERS: int

class Avoidance:
    def __init__(self, clearance: Clearance, axes: Axes) -> None: ...
