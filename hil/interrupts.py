"""Makes Ctrl-C, SIGTERM and a closed terminal stop the robot before they end the program."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

from hil_drivers.cycle import Fault

FAULTS = {signal.SIGINT: Fault.INTERRUPTED, signal.SIGTERM: Fault.TERMINATED, signal.SIGHUP: Fault.TERMINATED}


class Interrupts:
    """While `deferred`, a signal only latches its fault, so that shutting down is never cut short."""

    def __init__(self, trip: Callable[[Fault], None], *, deferred: bool = False) -> None:
        self.deferred = deferred
        self._trip = trip

    @contextmanager
    def installed(self) -> Iterator[None]:
        is_main = threading.current_thread() is threading.main_thread()
        # nohup has asked us to ignore SIGHUP. The other two must always stop the robot.
        numbers = [n for n in FAULTS if n != signal.SIGHUP or signal.getsignal(n) != signal.SIG_IGN]
        self._previous = {int(number): signal.signal(number, self._handle) for number in numbers if is_main}
        try:
            yield
        finally:
            for number, handler in self._previous.items():
                signal.signal(number, handler)

    def _handle(self, number: int, frame: FrameType | None) -> None:
        self._trip(FAULTS[signal.Signals(number)])
        previous = self._previous[number]
        if self.deferred:
            return
        if callable(previous):
            previous(number, frame)
        else:
            raise SystemExit(128 + number)
