"""How punctual and how quick the loop was, and what is to blame for its worst cycles."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hil.log.rows import Rows
from hil.log.statistics import Histogram

N_WORST = 10  # Enough to show whether one cause recurs, and few enough to read.
WAKING = "waking"


@dataclass(frozen=True)
class SlowCycle:
    time_s: float
    parts_us: dict[str, float]  # The lateness of waking, and then each stage.
    missed_deadlines: int

    @property
    def total_us(self) -> float:
        """The time from the cycle's deadline until it was done."""
        return sum(self.parts_us.values())


class Timing:
    """A listener that takes constant memory. It counts every cycle unless `_covers` is overridden."""

    def __init__(self) -> None:
        self.cycles = self.missed_deadlines = 0
        self.wake, self.compute = Histogram(), Histogram()
        self.stages: dict[str, Histogram] = {}
        self.worst: list[SlowCycle] = []
        self._missed_before = 0.0

    def __call__(self, rows: Rows) -> None:
        newly_missed = np.diff(rows["missed_deadlines"], prepend=self._missed_before)
        self._missed_before = rows["missed_deadlines"][-1]
        covered = self._covers(rows)
        if covered.all():
            self._add(rows, newly_missed)
        elif covered.any():
            self._add(rows.where(covered), newly_missed[covered])

    def _covers(self, rows: Rows) -> NDArray[np.bool_]:
        return np.ones(rows.n_cycles, bool)

    def _add(self, rows: Rows, newly_missed: NDArray[np.float64]) -> None:
        stages = rows.signals["stage_us"].labels
        self.stages = self.stages or {stage: Histogram() for stage in stages}
        self.cycles += rows.n_cycles
        self.missed_deadlines += int(newly_missed.sum())
        parts_us = np.vstack([rows["wake_us"], rows["stage_us"].T])
        self.compute.add(rows["compute_us"])
        for histogram, values_us in zip((self.wake, *self.stages.values()), parts_us, strict=True):
            histogram.add(values_us)
        totals_us = parts_us.sum(axis=0)
        bar_us = self.worst[-1].total_us if len(self.worst) == N_WORST else -1
        slow = np.flatnonzero(totals_us > bar_us)
        for i in slow[np.argsort(totals_us[slow])[-N_WORST:]]:
            parts = dict(zip((WAKING, *stages), parts_us[:, i].tolist(), strict=True))
            self.worst.append(SlowCycle(float(rows["time_s"][i]), parts, int(newly_missed[i])))
        self.worst = sorted(self.worst, key=lambda cycle: -cycle.total_us)[:N_WORST]

    def blame(self, cycle: SlowCycle) -> str:
        """The part that exceeded its own median by most."""
        usual = {WAKING: self.wake, **self.stages}
        return max(usual, key=lambda part: cycle.parts_us[part] - usual[part].percentile(50))
