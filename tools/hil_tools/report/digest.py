"""All that a report shows, gathered in one pass and in constant memory."""

import math
from collections.abc import Iterable

import numpy as np

from hil.faults import FaultReport, report_fault
from hil.log.fault_watch import FaultWatch
from hil.log.reader import Log
from hil.log.rows import Rows
from hil.log.statistics import Array
from hil.log.summary import Summary
from hil.log.timing import Timing
from hil_drivers.cycle import Mode
from hil_drivers.signal_info import Signal
from hil_tools.report.envelope import Envelope

FAULTS_KEPT = 5  # Each keeps its last cycles and gets a plot, and the first is the one that matters most.
LARGEST_PLOTTED = 1e100  # Beyond it, laying out an axis overflows.
# Each has a value for every joint, which is NaN while the task is not running.
DERIVED = ("running", "desired", "actual", "error", "error_squared", "cut", "is_cut", "feedback_age_s")


class Digest:
    def __init__(self, log: Log, blocks: Iterable[Rows]) -> None:
        self.log = log
        self.joints = log.signals["position"].labels
        self.timing = Timing()  # Of every cycle: the one that caused a fault is no longer the task's.
        self.summary = Summary(log.rate_hz)
        self.faults: list[FaultReport] = []
        self.n_faults = 0
        self.signals = Envelope(log.signals, log.n_cycles)
        n_joints = len(self.joints)
        derived = {
            name: Signal(name, i * n_joints, ("",) * n_joints, self.joints) for i, name in enumerate(DERIVED)
        }
        self.derived = Envelope(derived, log.n_cycles)
        self._fault_watch = FaultWatch()
        with np.errstate(all="ignore"):  # A log may well hold NaN or infinity: that is one of the faults.
            for rows in blocks:
                self._add(rows)
        plotted = [self.summary.early, self.summary.late, *(fault.last_cycles for fault in self.faults)]
        plotted += [rows for each in (self.signals, self.derived) for rows in (each.low, each.high)]
        for rows in filter(None, plotted):
            rows.table[np.abs(rows.table) > LARGEST_PLOTTED] *= math.inf

    def _add(self, rows: Rows) -> None:
        is_running = rows["mode"] == Mode.RUNNING
        if self.summary.start_s == math.inf and is_running.any():
            self.summary.cover(rows["time_s"][is_running.argmax()] - 1 / self.log.rate_hz, math.inf)
        self.summary(rows)
        self.timing(rows)
        for cycles in self._fault_watch(rows):
            self.n_faults += 1
            if self.n_faults <= FAULTS_KEPT:
                self.faults.append(report_fault(cycles, self.log.about["devices"]))
        self.signals.add(rows.table)
        desired, actual = rows["position_desired"], rows["position"]
        error = desired - actual
        cut = rows["torque_desired"] - rows["torque_applied"]
        age_s = rows["time_s"][:, None] - rows["sampled_at_s"]
        derived = np.hstack([np.ones_like(error), desired, actual, error, error**2, cut, cut != 0, age_s])
        derived[~is_running] = np.nan
        self.derived.add(derived)
        self.last = Rows(rows.table[-1].copy(), rows.signals)

    @property
    def times_s(self) -> Array:
        """The middle of each bin of the envelopes."""
        return (self.signals.low["time_s"] + self.signals.high["time_s"]) / 2

    @property
    def duration_s(self) -> float:
        return float(self.last["time_s"] - self.signals.low["time_s"][0])

    def running_mean(self, name: str, start_share: float = 0, end_share: float = 1) -> Array:
        """For each joint, a derived value's mean over a part of the time for which the task ran."""
        counts = self.derived.total["running"][:, 0]
        ends = np.clip(np.cumsum(counts), start_share * counts.sum(), end_share * counts.sum())
        inside = np.diff(ends, prepend=start_share * counts.sum())  # How many of each bin's cycles count.
        used = inside > 0
        totals: Array = (inside[used] / counts[used]) @ self.derived.total[name][used]
        return totals / (inside.sum() or math.nan)

    def unit(self, name: str, element: int = 0) -> str:
        return self.log.signals[name].units[element]


def peak(envelope: Envelope, name: str) -> Array:
    """The greatest magnitude of each element."""
    found: Array = np.fmax.reduce(np.fmax(envelope.high[name], -envelope.low[name]))
    return np.abs(found)
