"""Consecutive cycles, by signal name."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hil_drivers.signal_info import Signal


class Rows(Mapping[str, NDArray[np.float64]]):
    """A scalar signal gives one value for each cycle, and a vector one row."""

    def __init__(self, table: NDArray[np.float64], signals: Mapping[str, Signal]) -> None:
        self.table = table
        self.signals = signals

    def __getitem__(self, name: str) -> NDArray[np.float64]:
        if name not in self.signals:
            raise KeyError(f"there is no signal {name!r}; there are {', '.join(self.signals)}")
        return self.table[..., self.signals[name].columns]

    def __iter__(self) -> Iterator[str]:
        return iter(self.signals)

    def __len__(self) -> int:
        return len(self.signals)

    @property
    def n_cycles(self) -> int:
        return len(self.table)

    def where(self, cycles: slice | NDArray[np.bool_]) -> "Rows":
        return Rows(self.table[cycles], self.signals)

    def only(self, names: Sequence[str]) -> "Rows":
        """A copy with just these signals."""
        signals, columns = {}, list[int]()
        for name in names:
            signal = self.signals[name]
            signals[name] = replace(signal, start=len(columns))
            columns += range(signal.start, signal.start + len(signal.units))
        return Rows(self.table[..., columns], signals)

    def followed_by(self, later: "Rows") -> "Rows":
        return Rows(np.concatenate([self.table, later.table]), self.signals)
