"""Keeps the cycles that led up to each fault."""

import numpy as np

from hil.log.rows import Rows

CYCLES_KEPT = 480  # A second at the default rate, which is longer than the guard's default timeouts.


class FaultWatch:
    def __init__(self) -> None:
        self._recent: Rows | None = None

    def __call__(self, rows: Rows) -> list[Rows]:
        """For each fault that latched in these rows, the cycles that end with that one."""
        recent = self._recent or rows.where(slice(0))
        was_faulted = recent["fault"][-1:].any()
        onsets = np.flatnonzero(np.diff((rows["fault"] != 0).astype(int), prepend=int(was_faulted)) > 0)
        self._recent = _ending_at(recent, rows, rows.n_cycles)
        return [_ending_at(recent, rows, int(onset) + 1) for onset in onsets]


def _ending_at(recent: Rows, rows: Rows, end: int) -> Rows:
    joined = recent.followed_by(rows.where(slice(max(end - CYCLES_KEPT, 0), end)))
    return joined.where(slice(-CYCLES_KEPT, None))
