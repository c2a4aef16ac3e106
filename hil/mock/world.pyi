from collections.abc import Sequence

from hil.core.clock import Clock
from hil.core.exchange import SeqLock
from hil.mock.plant import MujocoPlant
from hil_drivers.mock.device import MockDevice

class World:
    plant: MujocoPlant
    now_s: float
    def __init__(self, plant: MujocoPlant, devices: Sequence[MockDevice], latest: SeqLock) -> None: ...
    def serve_setup(self) -> None: ...
    def skip_to(self, now_s: float) -> None: ...
    def follow(self, clock: Clock, seconds: float) -> None: ...

class VirtualClock(Clock):
    def __init__(self, world: World) -> None: ...
