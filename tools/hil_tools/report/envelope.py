"""Shrinks any number of cycles to a plot's width without hiding a single spike."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from hil.log.rows import Rows
from hil_drivers.signal_info import Signal

N_BINS = 500  # About the pixels across one panel.


class Envelope:
    """`low`, `high` and `total` have a row for each bin of consecutive cycles, and pass over NaN."""

    def __init__(self, signals: Mapping[str, Signal], n_cycles: int) -> None:
        self._bin_cycles = -(-n_cycles // N_BINS)
        shape = (-(-n_cycles // self._bin_cycles), sum(len(signal.units) for signal in signals.values()))
        self.low, self.high = (Rows(np.full(shape, np.nan), signals) for _ in range(2))
        self.total = Rows(np.zeros(shape), signals)
        self._n_seen = 0

    def add(self, table: np.typing.NDArray[np.float64]) -> None:
        first_cut = self._bin_cycles - self._n_seen % self._bin_cycles
        for start, end in pairwise([0, *range(first_cut, len(table), self._bin_cycles), len(table)]):
            index, part = (self._n_seen + start) // self._bin_cycles, table[start:end]
            self.low.table[index] = np.fmin(self.low.table[index], np.fmin.reduce(part))
            self.high.table[index] = np.fmax(self.high.table[index], np.fmax.reduce(part))
            total = part.sum(axis=0)
            self.total.table[index] += np.nansum(part, axis=0) if np.isnan(total).any() else total
        self._n_seen += len(table)
