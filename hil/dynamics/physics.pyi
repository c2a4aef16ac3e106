from typing import final

from hil.dynamics.kalman import Kalman
from hil.dynamics.layout import Layout

@final
class Physics:
    kalman: Kalman
    noise: memoryview
    evidence_s: memoryview
    prior: memoryview
    past: memoryview
    def __init__(self, layout: Layout) -> None: ...
