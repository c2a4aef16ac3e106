"""Makes Ctrl-C, SIGTERM and a closed terminal stop every open robot before they end the program."""

import atexit
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType

from hil.core import interrupt
from hil_drivers.cycle import Fault

FAULTS = {signal.SIGINT: Fault.INTERRUPTED, signal.SIGTERM: Fault.TERMINATED, signal.SIGHUP: Fault.TERMINATED}
POLL_S = 0.05  # The loop has stopped the robot already, so only the program's end waits for this.
GRACE_S = 1.0  # For a robot's own thread to close it. Service managers wait at least ten times as long.

_closers: list[Callable[[], None]] = []  # One for each open robot.
_lock = threading.RLock()


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _numbers() -> list[signal.Signals]:
    """nohup has asked us to ignore SIGHUP. The other two must always stop the robot."""
    return [n for n in FAULTS if n != signal.SIGHUP or signal.getsignal(n) != signal.SIG_IGN]


def _catch_for_open_robots() -> None:
    with _lock:
        if not _closers:
            interrupt.release_all()
            return
        for number in _numbers():
            interrupt.catch(number)


class Interrupts:
    """Python's side of a signal, in the main thread. While `deferred`, it raises nothing, so that shutting
    down is never cut short."""

    def __init__(self, trip: Callable[[Fault], None], *, deferred: bool = False) -> None:
        self.deferred = deferred
        self._trip = trip

    @contextmanager
    def installed(self) -> Iterator[None]:
        numbers = _numbers() if _is_main_thread() else []
        self._previous = {int(number): signal.signal(number, self._handle) for number in numbers}
        _catch_for_open_robots()
        try:
            yield
        finally:
            if _is_main_thread():
                for number, handler in self._previous.items():
                    signal.signal(number, signal.SIG_DFL if handler is None else handler)
            _catch_for_open_robots()

    def _handle(self, number: int, frame: FrameType | None) -> None:
        self._trip(FAULTS[signal.Signals(number)])
        previous = self._previous[number]
        if self.deferred:
            return
        if callable(previous):
            previous(number, frame)
        else:
            raise SystemExit(128 + number)


@contextmanager
def stopping_on_signals(close: Callable[[], None]) -> Iterator[None]:
    """Keep a robot's loop listening for signals, whichever thread opened it.

    `close` is called from another thread if the program is ending and the robot's own thread has not done it.
    """
    with _lock:
        _closers.append(close)
        _catch_for_open_robots()
    closed = threading.Event()
    threading.Thread(
        target=_close_if_terminated, args=(close, closed), name="hil-signals", daemon=True
    ).start()
    try:
        yield
    finally:
        closed.set()
        with _lock:
            _closers.remove(close)
            _catch_for_open_robots()
            if not _closers and (number := interrupt.postponed()):
                os.kill(os.getpid(), number)


def _close_if_terminated(close: Callable[[], None], closed: threading.Event) -> None:
    """Where Python has no handler, nothing else would end the program."""
    while not closed.wait(POLL_S):
        if interrupt.postponed():
            time.sleep(GRACE_S)
            close()


@atexit.register
def _close_all() -> None:
    """A daemon thread is about to be cut off, and its robot would be left to the drives' watchdogs."""
    with ExitStack() as closing:
        for close in list(_closers):
            closing.callback(close)


os.register_at_fork(after_in_child=_closers.clear)
