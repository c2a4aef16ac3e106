class Clock:
    origin_ns: int
    now_s: float
    def __init__(self, spin_s: float = 0, origin_ns: int | None = None) -> None: ...
