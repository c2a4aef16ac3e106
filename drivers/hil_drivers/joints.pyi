from collections.abc import Sequence

from hil_drivers.signals import Signals

class Joints:
    signals: Signals
    names: tuple[str, ...]
    count: int
    def __init__(self, signals: Signals, names: Sequence[str], slides: Sequence[bool]) -> None: ...
