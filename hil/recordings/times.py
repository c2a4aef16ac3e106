"""Which columns of a recording may be its time, and the seconds that the best of them gives."""

import re
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hil.recordings.source import Columns
from hil.tables.clock import clocks, in_seconds, stamps_of
from hil.tables.headings import CLOCKS, TimeColumn
from hil.tables.stated_units import StatedUnits

STAMP_RANK = next(rank for rank, names in enumerate(CLOCKS) if "headerstamp" in names)
# of the rows. A driver may repeat a stamp, but a clock that mostly stands is rounded.
MIN_TICKING_SHARE = 0.25
LONGEST_STEP_S = 1.0  # Slower rows show no dynamics, so their time is in a smaller unit.
# Other names of the time: of arrays, of Simulink, and of converters of bags.
_ALIASES = re.compile(
    r"(times|time_?stamps|stamps|ts|tout|tt|log_time|rosbag_?timestamp|(sim|ros|host|robot)_?time)(?![a-z])",
    re.IGNORECASE,
)

Clock = list[TimeColumn]  # one column, or seconds and their fraction


def is_time(name: str) -> bool:
    return bool(clock_columns([name], [""]))


def clock_columns(headings: list[str], positions: list[str]) -> list[Clock]:
    """A driver's stamps, if any, and then the nearest other time: beside the positions' headings, or above."""
    levels = positions[0].split("/")[:-1]
    found: dict[bool, Clock] = {}
    for depth in range(len(levels), -1, -1):
        prefix = "".join(f"{level}/" for level in levels[:depth])
        if not all(each.startswith(prefix) for each in positions):
            continue
        local = [each.removeprefix(prefix) if each.startswith(prefix) else "" for each in headings]
        local = [re.sub(r"^header/header", "header", each) for each in local]
        for names in (local, [_ALIASES.sub("time", each, count=1) for each in local]):
            for clock in clocks(names):
                if not clock[0].topic and clock[0].rank >= STAMP_RANK:
                    named = [replace(each, heading=headings[each.index]) for each in clock]
                    # Beside RTDE's timestamp, which is the controller's, a time is the recorder's.
                    own = [each for each in named if each.heading == "timestamp" and "actual_q_0" in headings]
                    found.setdefault(clock[0].rank > STAMP_RANK, own or named)
    return [found[is_arrival] for is_arrival in sorted(found)]


def read_times(
    candidates: list[Clock],
    columns: Columns,
    main_rows: NDArray[np.bool_],
    stated: StatedUnits,
    notes: list[str],
) -> NDArray[np.float64]:
    """By the first clock that ticks in the main rows. A row without a time has NaN."""
    for clock in candidates:
        parts = [columns.pop(each.index) for each in clock]
        has_time = np.all([np.isfinite(part) for part in parts], axis=0)
        # Many publishers leave their stamps at zero, and so do some drivers until they are ready.
        is_set = has_time & np.any([part != 0 for part in parts], axis=0)
        if is_set.sum() > 1 and any(part[is_set].min() > 2 * np.ptp(part[is_set]) for part in parts):
            has_time = is_set
        timed = has_time & main_rows
        n_ticks = np.any([np.diff(part[timed]) != 0 for part in parts], axis=0).sum()
        if not n_ticks or n_ticks < MIN_TICKING_SHARE * main_rows.sum():
            continue
        times_s = np.full(len(has_time), np.nan)
        times_s[has_time] = in_seconds(
            [stamps_of(each, part[has_time]) for each, part in zip(clock, parts, strict=True)], stated
        )
        steps_s = np.diff(times_s[timed])
        if (step_s := np.median(np.abs(steps_s[steps_s != 0]))) >= LONGEST_STEP_S:
            raise ValueError(
                f"by column {clock[0].heading!r} its rows are {step_s:g} s apart, which is too slow to show "
                "dynamics; if it counts another unit, give that, as in 'time (ms)'"
            )
        if clock is not candidates[0]:
            notes.append(
                "The messages' stamps are not set or do not advance, so the time is that of their arrival."
            )
        return times_s
    raise ValueError(
        f"column {candidates[-1][0].heading!r} has the same time, or none, in most rows; were digits lost in saving?"
    )
