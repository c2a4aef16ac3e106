"""Puts the chosen columns on the same rows, in the order of time."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hil.recordings.choice import Family
from hil.recordings.source import Columns, listed

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]

# A message may overtake another by a few periods. A larger step back is a clock that restarted.
LATEST_S = 0.5
# Across more of its usual steps than this, a publisher was silent, and nothing is known.
WIDEST_GAP_STEPS = 5


@dataclass(frozen=True)
class Rows:
    times_s: Array  # of all the file's rows
    kept: NDArray[np.intp]  # in the order of time
    resampled: set[int]  # the columns that have rows of their own

    def gather(self, family: Family, columns: Columns, sizes: Array) -> Array:
        """Each column is given up once it is copied, so that a recording is not held twice."""
        matrix = np.empty((len(self.kept), len(family)))
        for place, channel in enumerate(family):
            values = columns.pop(channel.index)
            if channel.index in self.resampled:
                own = _in_order(self.times_s, np.isfinite(values))
                matrix[:, place] = np.interp(self.times_s[self.kept], self.times_s[own], values[own])
            else:
                matrix[:, place] = values[self.kept]
        matrix *= sizes
        return matrix


def find_main_rows(positions: Family, columns: Columns) -> Mask:
    """Those of the publisher that has the most joints, and of equals the fastest."""
    masks = [np.isfinite(columns[each.index]) for each in positions]
    keys = [np.packbits(mask).tobytes() for mask in masks]
    counts = Counter(keys)
    return max(zip(masks, keys, strict=True), key=lambda each: (counts[each[1]], each[0].sum()))[0]


def choose_rows(channels: Family, columns: Columns, main: Mask, times_s: Array, notes: list[str]) -> Rows:
    complete, touched = main & np.isfinite(times_s), main.copy()
    apart = []
    for channel in channels:
        given = np.isfinite(columns[channel.index])
        if 2 * (given & main).sum() > given.sum():
            complete &= given
            touched |= given
        else:
            apart.append(channel)
    if (lacking := np.flatnonzero(touched & ~complete)).size:
        notes.append(
            f"Rows that lack a time, a position or an effort are left out: {len(lacking):,}, "
            f"of which the first is row {lacking[0] + 1:,}."
        )
    kept = _in_order(times_s, complete)
    if (np.diff(kept) < 0).any():
        notes.append("Some rows came out of turn, and are sorted by their time.")
    if apart:
        is_covered = np.all([_covers(times_s, columns[each.index], times_s[kept]) for each in apart], axis=0)
        joints = listed(list(dict.fromkeys(str(each.joint) for each in apart)))
        notes.append(
            f"Values of {joints} come in rows of their own, and are interpolated to the others' times."
        )
        if not is_covered.all():
            notes.append(f"Rows at whose time those are not known are left out: {(~is_covered).sum():,}.")
        kept = kept[is_covered]
    if len(kept) < 2:
        raise ValueError("it has fewer than two rows with a time and every joint's position and effort")
    return Rows(times_s, kept, {each.index for each in apart})


def _in_order(times_s: Array, given: Mask) -> NDArray[np.intp]:
    rows = np.flatnonzero(given & np.isfinite(times_s))
    own_s = times_s[rows]
    late_s = np.maximum.accumulate(own_s) - own_s
    if not late_s.any():
        return rows
    # In a short file, a restart is told by its share of the whole.
    if (is_restart := late_s > min(LATEST_S, np.ptp(own_s) / 2)).any():
        raise ValueError(
            f"the time goes back by {late_s[is_restart.argmax()]:g} s at row {rows[is_restart.argmax()] + 1:,}; "
            "save each run in a file of its own"
        )
    return rows[np.argsort(own_s, kind="stable")]


def _covers(times_s: Array, values: NDArray[Any], wanted_s: Array) -> Mask:
    known_s = times_s[_in_order(times_s, np.isfinite(values))]
    if len(known_s) < 2:
        return np.zeros(len(wanted_s), bool)
    edges_s = np.concatenate([[-np.inf], known_s, [np.inf]])
    gaps_s = (
        edges_s[np.searchsorted(edges_s, wanted_s)] - edges_s[np.searchsorted(edges_s, wanted_s, "right") - 1]
    )
    return np.asarray(gaps_s <= WIDEST_GAP_STEPS * np.median(np.diff(known_s)))
