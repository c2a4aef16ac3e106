from collections.abc import Sequence

from hil.core.clock import Clock
from hil.core.controller import Controller, Observer
from hil.core.estimator import Estimator
from hil.core.exchange import Ring, SeqLock
from hil.core.guard import Guard
from hil_drivers.cycle import Fault
from hil_drivers.device import Device
from hil_drivers.signals import Signals

STAGES: tuple[str, ...]
BUFFERED_S: int
MAILBOX_SIZE: int

class Loop:
    signals: Signals
    clock: Clock
    records: Ring
    latest: SeqLock
    mailbox: Ring
    def __init__(
        self,
        signals: Signals,
        clock: Clock,
        *,
        rate_hz: float,
        longest_gap_s: float,
        devices: Sequence[Device],
        estimator: Estimator,
        controllers: Sequence[Controller],
        guard: Guard,
        observers: Sequence[Observer],
    ) -> None: ...
    def detach(self, device: Device) -> None: ...
    def attach(self, device: Device, fd: int) -> None: ...
    def acknowledge(self) -> None: ...
    def reset(self) -> None: ...
    def trip(self, fault: Fault) -> None: ...
    def quit(self) -> None: ...
    def run(self, until_s: float = ...) -> None: ...
