from hil.core.axes import Axes
from hil.description.clearance import Clearance

MAX_DAMPERS: int

class Avoidance:
    def __init__(self, clearance: Clearance, axes: Axes) -> None: ...
