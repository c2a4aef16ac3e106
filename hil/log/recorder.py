"""An ordinary thread that empties the loop's ring and hands the cycles on."""

import threading
from collections.abc import Callable

import numpy as np

from hil.core.loop import Loop
from hil.log.rows import Rows

DRAIN_EVERY_S = 0.1
CYCLES_KEPT = 480

Listener = Callable[[Rows], None]


class Recorder:
    def __init__(self, loop: Loop, listeners: list[Listener]) -> None:
        self.before_fault: Rows | None = None  # Ends with the cycle in which the newest fault latched.
        self._loop = loop
        self._listeners = listeners
        self._recent = np.zeros((0, loop.signals.width))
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
        known = Rows(np.concatenate([self._recent, rows.table]), rows.signals)
        for onset in np.flatnonzero(np.diff(known["fault"] != 0, prepend=False) & (known["fault"] != 0)):
            if onset >= len(self._recent):
                self.before_fault = known.where(slice(max(onset + 1 - CYCLES_KEPT, 0), onset + 1))
        self._recent = known.table[-CYCLES_KEPT:]
        for listener in self._listeners:
            listener(rows)

    def catch_up(self) -> None:
        """Return once the listeners have seen every cycle so far."""
        with self._progress:
            enough = self._n_drains + 2  # One may be under way already.
            while self._n_drains < enough and self._thread.is_alive():
                self._wake.set()
                self._progress.wait(DRAIN_EVERY_S)

    def keep_up(self) -> None:
        """The virtual clock can outrun the disk, and loses nothing by waiting for it."""
        backlog = len(self._loop.records) / self._loop.records.capacity
        if backlog > 0.75:
            self.catch_up()
        elif backlog > 0.25:
            self._wake.set()

    def close(self) -> None:
        self._closing = True
        self._wake.set()
        self._thread.join()
