from hil.core.monitor import Monitor

class Holds:
    def __init__(self, monitor: Monitor) -> None: ...
