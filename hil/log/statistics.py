"""Summaries that take constant memory however long the run."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


class Histogram:
    """Microseconds in bins that are at most 1 % wide and include their upper edge. The maximum is exact."""

    ROUND_EDGES_US = tuple(step * 10.0**power for power in range(7) for step in (1, 2, 5))
    EDGES_US = np.union1d(0.01 * 1.01 ** np.arange(2100), ROUND_EDGES_US)  # From 10 ns to over 10 s.

    def __init__(self) -> None:
        self.counts = np.zeros(len(self.EDGES_US) + 1, dtype=np.int64)  # The last is the overflow.
        self.max_us = 0.0

    def add(self, values_us: Array, repeats: NDArray[np.int64] | int = 1) -> None:
        np.add.at(self.counts, np.searchsorted(self.EDGES_US, values_us), repeats)
        self.max_us = float(np.max(values_us, initial=self.max_us))

    def regrouped(self, edges_us: Sequence[float]) -> list[int]:
        """The counts up to each of some round edges, and then the count beyond the last."""
        ends = np.searchsorted(self.EDGES_US, edges_us) + 1
        return [int(group.sum()) for group in np.split(self.counts, ends)]

    def percentile(self, percent: float) -> float:
        """A percentile as the upper edge of its bin, so that it is never too low."""
        index = np.searchsorted(np.cumsum(self.counts), percent / 100 * self.counts.sum())
        return min(float(np.append(self.EDGES_US, np.inf)[index]), self.max_us)

    def summary(self) -> dict[str, float]:
        found = {f"p{percent:g}": self.percentile(percent) for percent in (50, 99, 99.9)} | {
            "max": self.max_us
        }
        return {name: round(value_us, 3) for name, value_us in found.items()}

    def __str__(self) -> str:
        return "median {p50:.1f}, p99 {p99:.1f}, max {max:.0f} µs".format(**self.summary())


class Curve:
    """The root mean square of a signal over time. When its bins run out, neighbours merge."""

    N_BINS = 8192  # After merging, half are in use, so a window's edges are still right to 0.03 % of the run.

    def __init__(self, bin_s: float) -> None:
        self._bin_s = bin_s
        self._sums = np.zeros((2, self.N_BINS))  # Of cycles, and of squares.
        self.end_s = 0.0

    def add(self, times_s: Array, values: Array) -> None:
        self.end_s = float(np.max(times_s, initial=self.end_s))
        while self.end_s >= self.N_BINS * self._bin_s:
            self._sums = np.pad(self._sums[:, ::2] + self._sums[:, 1::2], ((0, 0), (0, self.N_BINS // 2)))
            self._bin_s *= 2
        bins = (times_s / self._bin_s).astype(np.intp)
        self._sums += [np.bincount(bins, weights, self.N_BINS) for weights in (None, values**2)]

    def rms(self, start_s: float, end_s: float = np.inf) -> float | None:
        middles_s = (np.arange(self.N_BINS) + 0.5) * self._bin_s
        count, squares = self._sums[:, (start_s <= middles_s) & (middles_s < end_s)].sum(axis=1)
        return float(np.sqrt(squares / count)) if count and np.isfinite(squares) else None

    def points(self, window_s: float) -> tuple[Array, Array]:
        """The middle and the root mean square of each window."""
        width = max(round(window_s / self._bin_s), 1)
        starts = np.arange(0, self.N_BINS, width)
        counts, squares = np.add.reduceat(self._sums, starts, axis=1)
        used = counts > counts.max() / 2
        return (starts[used] + width / 2) * self._bin_s, np.sqrt(squares[used] / counts[used])
