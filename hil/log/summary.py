"""What a run's cycles add up to, gathered as they pass."""

import math

import numpy as np

from hil.log.rows import Rows
from hil.log.statistics import Array, Curve, Histogram
from hil_drivers.cycle import Mode

TRACE_S = 3.0


class Summary:
    """Covers the cycles in which the task runs: not arming, and not the stop at the end."""

    def __init__(self, rate_hz: float) -> None:
        self.cycles = 0
        self.missed_deadlines = 0
        self.wake, self.compute = Histogram(), Histogram()
        self.error = Curve(1 / rate_hz)
        self.early: Rows | None = None  # The first and the last few seconds, whole.
        self.late: Rows | None = None
        self.start_s = self._end_s = math.inf
        self._period_s = 1 / rate_hz
        self._missed_before = 0.0

    def cover(self, start_s: float, seconds: float) -> None:
        self._end_s = start_s + seconds + self._period_s / 2
        self.start_s = start_s + self._period_s / 2

    def __call__(self, rows: Rows) -> None:
        newly_missed = np.diff(rows["missed_deadlines"], prepend=self._missed_before)
        self._missed_before = rows["missed_deadlines"][-1]
        covered = (
            (self.start_s < rows["time_s"]) & (rows["time_s"] < self._end_s) & (rows["mode"] == Mode.RUNNING)
        )
        if not covered.any():
            return
        rows = rows.where(covered)
        self.cycles += rows.n_cycles
        self.missed_deadlines += int(newly_missed[covered].sum())
        self.wake.add(rows["wake_us"])
        self.compute.add(rows["compute_us"])
        self.error.add(self.times_s(rows), rows["task_error"])
        if self.times_s(rows)[0] < TRACE_S:
            early = _joined(self.early, rows)
            self.early = early.where(self.times_s(early) < TRACE_S)
        late = _joined(self.late, rows)
        self.late = late.where(late["time_s"] > late["time_s"][-1] - TRACE_S)

    def times_s(self, rows: Rows) -> Array:
        return rows["time_s"] - self.start_s

    @property
    def error_rms(self) -> float | None:
        """Over the last fifth."""
        return self.error.rms(0.8 * (self.error.end_s + self._period_s / 2))


def _joined(first: Rows | None, second: Rows) -> Rows:
    return second if first is None else Rows(np.concatenate([first.table, second.table]), second.signals)
