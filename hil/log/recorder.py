"""An ordinary thread that empties the loop's ring and hands the cycles on."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hil.core.loop import Loop
from hil.log.fault_watch import FaultWatch
from hil.log.rows import Rows
from hil_drivers.cycle import Fault

# Listeners are at most this late. More often would take the GIL from the script for little gain.
DRAIN_EVERY_S = 0.1
# Shares of the ring, which holds 8 s. Listeners may stop the robot, so the virtual clock stays close to them.
WAKING_BACKLOG, LARGEST_BACKLOG = 0.06, 0.12

Listener = Callable[[Rows], None]


class Recorder:
    """A listener that raises or exits stops the robot, since it may have been watching over it.

    It is dropped, so that the others and the log go on, and close() raises its error.
    """

    def __init__(self, loop: Loop, listeners: list[Listener]) -> None:
        self.before_fault: Rows | None = None  # Ends with the cycle in which the newest fault latched.
        self._loop = loop
        self._listeners = listeners
        self._fault_watch = FaultWatch()
        self.failure: Exception | None = None
        self._wake, self._progress = threading.Event(), threading.Condition()
        self._n_drains = 0
        self._closing = False
        self._thread = threading.Thread(target=self._run, name="hil-recorder", daemon=True)
        self._thread.start()

    def _run(self) -> None:
        is_last = False
        while not is_last:
            self._wake.wait(DRAIN_EVERY_S)
            self._wake.clear()
            is_last = self._closing
            self._drain()
            with self._progress:
                self._n_drains += 1
                self._progress.notify_all()

    def _drain(self) -> None:
        rows = Rows(self._loop.records.take(), self._loop.signals.by_name)
        if not rows.n_cycles:
            return
        if faults := self._fault_watch(rows):
            self.before_fault = faults[-1]
        for listener in list(self._listeners):
            try:
                listener(rows)
            except BaseException as error:
                self._listeners = [other for other in self._listeners if other is not listener]
                self.failure = self.failure or _as_exception(error)
                self._loop.trip(Fault.LISTENER_FAILED)

    @contextmanager
    def listening(self, listener: Listener) -> Iterator[None]:
        """One more listener, which gets at least the cycles of this block."""
        self._listeners = [*self._listeners, listener]
        try:
            yield
        finally:
            self.catch_up()
            self._listeners = [other for other in self._listeners if other is not listener]

    def catch_up(self) -> None:
        """Return once the listeners have seen every cycle so far. A listener cannot wait for itself."""
        if threading.current_thread() is self._thread:
            return
        with self._progress:
            enough = self._n_drains + 2  # One may be under way already.
            while self._n_drains < enough and self._thread.is_alive():
                self._wake.set()
                self._progress.wait(DRAIN_EVERY_S)

    def keep_up(self) -> None:
        """The virtual clock can outrun the disk, and loses nothing by waiting for it."""
        backlog = len(self._loop.records) / self._loop.records.capacity
        if backlog > LARGEST_BACKLOG:
            self.catch_up()
        elif backlog > WAKING_BACKLOG:
            self._wake.set()

    def close(self) -> None:
        self._closing = True
        self._wake.set()
        self._thread.join()
        if self.failure:
            raise self.failure


def _as_exception(error: BaseException) -> Exception:
    if isinstance(error, Exception):
        return error
    wrapped = RuntimeError(f"a listener raised {error!r}")
    wrapped.__cause__ = error
    return wrapped
