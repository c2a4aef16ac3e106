from collections.abc import Sequence

from hil_drivers.canbus.drive import CanDriver
from hil_drivers.canbus.message import Message
from hil_drivers.canbus.plan import BusPlan
from hil_drivers.device import Device
from hil_drivers.signals import Signals

COUNTERS: tuple[str, ...]

class CanBus(Device):
    def __init__(
        self,
        signals: Signals,
        plan: BusPlan,
        drives: Sequence[CanDriver],
        timeout_s: float,
        keep_alive_s: float = 0,
    ) -> None: ...
    def relay_through(self, fd: int) -> None: ...
    def add_keep_alive(self, message: Message) -> None: ...
