"""What a run's cycles add up to, gathered as they pass."""

import math

import numpy as np
from numpy.typing import NDArray

from hil.log.rows import Rows
from hil.log.statistics import Array, Curve
from hil.log.timing import Timing
from hil_drivers.cycle import Mode

TRACE_S = 3.0  # A few periods of the usual motions: as many as a plot shows clearly.
SCORED_FROM = 0.8  # Of the run. By its last fifth the learning has settled, and enough is left to average.


class Summary(Timing):
    """The timing and the error of the cycles in which the task runs: not of arming, nor of the last stop."""

    def __init__(self, rate_hz: float) -> None:
        super().__init__()
        self.error = Curve(1 / rate_hz)
        self.early: Rows | None = None  # The first and the last few seconds, whole.
        self.late: Rows | None = None
        self.start_s = self._end_s = math.inf
        self._period_s = 1 / rate_hz

    def cover(self, start_s: float, seconds: float) -> None:
        self._end_s = start_s + seconds + self._period_s / 2
        self.start_s = start_s + self._period_s / 2

    def _covers(self, rows: Rows) -> NDArray[np.bool_]:
        is_running: NDArray[np.bool_] = rows["mode"] == Mode.RUNNING
        return is_running & (self.start_s < rows["time_s"]) & (rows["time_s"] < self._end_s)

    def _add(self, rows: Rows, newly_missed: Array) -> None:
        super()._add(rows, newly_missed)
        times_s = self.times_s(rows)
        self.error.add(times_s, rows["task_error"])
        if times_s[0] < TRACE_S:
            self.early = _joined(self.early, rows.where(times_s < TRACE_S))
        late = rows if times_s[-1] - times_s[0] > TRACE_S else _joined(self.late, rows)
        self.late = late.where(slice(np.searchsorted(late["time_s"], late["time_s"][-1] - TRACE_S), None))

    def times_s(self, rows: Rows) -> Array:
        return rows["time_s"] - self.start_s

    @property
    def error_rms(self) -> float | None:
        """The task's RMS error over the last fifth of the run."""
        return self.error.rms(SCORED_FROM * (self.error.end_s + self._period_s / 2))


def _joined(first: Rows | None, second: Rows) -> Rows:
    return second if first is None else first.followed_by(second)
