"""What is asked of every contender, and what each gives back."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from threading import Event
from typing import Self

from hil.core.realtime import Scheduling
from hil.core.settings import LoopSettings
from hil.faults import FaultReport
from hil.log.statistics import Histogram
from hil.log.timing import Timing

TICK_S = 0.1  # Quick enough for a progress bar and Ctrl-C, and too seldom to disturb the measurement.


@dataclass(frozen=True)
class Trial:
    rate_hz: float
    seconds: float
    settings: LoopSettings = field(default_factory=LoopSettings)
    stop: Event = field(default_factory=Event)  # Set it to end the trial early.
    show_progress: Callable[[float], None] = lambda done_s: None

    def ticks(self) -> Iterator[None]:
        """Yield ten times a second until the trial is over."""
        began_s = time.monotonic()
        while not self.stop.is_set() and (done_s := time.monotonic() - began_s) < self.seconds:
            self.show_progress(done_s)
            time.sleep(min(TICK_S, self.seconds - done_s))
            yield


@dataclass(frozen=True)
class Measurement:
    wake: Histogram
    missed_deadlines: int | None  # cyclictest does not count them.
    scheduling: Scheduling
    timing: Timing | None = None  # Only our own loop has stages, and faults.
    fault: FaultReport | None = None
    records_dropped: int = 0

    @classmethod
    def of(
        cls, timing: Timing, scheduling: Scheduling, n_dropped: int, fault: FaultReport | None = None
    ) -> Self:
        return cls(timing.wake, timing.missed_deadlines, scheduling, timing, fault, n_dropped)

    @property
    def cycles(self) -> int:
        return int(self.wake.counts.sum())
