"""Which columns hold the time, and what their numbers mean."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hil.tables.cells import CellReader, is_date_or_clock_time
from hil.tables.headings import CLOCKS, TimeColumn, time_columns, words
from hil.tables.stated_units import StatedUnits
from hil.tables.units import parse_unit

EPOCHS_S = (9e8, 4.2e9)  # About the years 1998 to 2103.
EPOCH_UNITS = (1.0, 1e-3, 1e-6, 1e-9)
# Read as seconds, counts of a smaller unit are far apart and go on for long: the usual step, and the duration.
IMPLAUSIBLE_S = ((1.0, 300.0), (0.125, 3600.0))
SPREADSHEET_DAYS = (36_000, 74_000)  # The same years.
SPREADSHEET_STEP = 1e-4  # Nine seconds as days, and faster than loggers run as seconds.
LONGEST_S = 86_400.0  # A longer motion is a wrong unit or a stray stamp.


@dataclass
class Stamps:
    """One column's times, counted from its first."""

    column: TimeColumn
    first: Decimal = Decimal(0)
    is_text: bool = False
    chunks: list[NDArray[np.float64]] = field(default_factory=list)

    def add(self, reader: CellReader, lines: list[int], cells: list[str]) -> None:
        heading = self.column.heading
        instants = [reader.instant(heading, line, cell) for line, cell in zip(lines, cells, strict=True)]
        if not self.chunks:
            self.first, self.is_text = instants[0], is_date_or_clock_time(cells[0])
        for line, cell in zip(lines, cells, strict=True):
            if is_date_or_clock_time(cell) != self.is_text:
                raise ValueError(f"column {heading!r}: line {line} has {cell[:40]!r}, unlike the first time")
        self.chunks.append(np.array([float(instant - self.first) for instant in instants]))


def clocks(headings: list[str]) -> list[list[TimeColumn]]:
    """Each is one column, or a topic's seconds and their fraction. The best comes first."""
    found: dict[tuple[int, str], list[TimeColumn]] = {}
    for column in time_columns(headings):
        unit = parse_unit(column.unit)
        # "T (K)" is a temperature, and "us" may be the controls.
        is_other = unit.base != "s" if unit else column.unit and words(column.heading)[0] == "t"
        if not is_other and column.heading.casefold() != "us":
            found.setdefault((column.rank, column.topic), []).append(column)
    return [found[key] for key in sorted(found)]


def stamps_of(column: TimeColumn, values: NDArray[Any]) -> Stamps:
    """The first is taken off before rounding to float64, which cannot hold nanoseconds since 1970."""
    exact = values.astype(np.longdouble)
    exact -= exact[0]
    return Stamps(column, Decimal(float(values[0])), chunks=[exact.astype(float)])


def choose_clock(headings: list[str], first_rows: list[list[str]], source: str) -> list[TimeColumn]:
    """One column, or a pair of seconds and their fraction. `source` is that of the positions."""
    columns = [
        each for each in time_columns(headings) if f"{source} ".startswith(f"{each.topic} ") or not each.topic
    ]
    if not headings[0] and is_date_or_clock_time(first_rows[0][0]):
        columns.append(TimeColumn(0, "the index", len(CLOCKS) + 1, "", ""))
    if not columns:
        cure = (
            "; if the unnamed first one is the time, save with index_label='time'" if not headings[0] else ""
        )
        raise ValueError(f"it needs one column named time; its columns are {', '.join(headings[:40])}{cure}")
    clocks = [
        [each for each in columns if each.rank == rank] for rank in sorted({each.rank for each in columns})
    ]
    # Many publishers leave the stamps of their messages at zero.
    ticking = [
        clock for clock in clocks if len({tuple(row[each.index] for each in clock) for row in first_rows}) > 1
    ]
    return (ticking or clocks)[0]


def elapsed_s(clock: list[Stamps], units: StatedUnits, lines: NDArray[np.int64]) -> NDArray[np.float64]:
    heading = clock[0].column.heading
    times_s = in_seconds(clock, units)
    if (falls := np.diff(times_s) < 0).any():
        raise ValueError(
            f"column {heading!r}: the time goes back at line {lines[falls.argmax() + 1]}; "
            "sort the rows by time, or save each motion in a file of its own"
        )
    if len(times_s) > 1 and times_s[-1] == 0:
        raise ValueError(
            f"column {heading!r}: times must rise, and are all the same; were digits lost in saving?"
        )
    if times_s[-1] > LONGEST_S:
        raise ValueError(
            f"column {heading!r} spans {times_s[-1]:g} s, and the limit is a day; check its unit, and the "
            f"longest step, at line {lines[np.diff(times_s).argmax() + 1]}"
        )
    return times_s


def in_seconds(clock: list[Stamps], units: StatedUnits) -> NDArray[np.float64]:
    """From the first row, in the order of the rows."""
    return _of_one(clock[0], units) if len(clock) == 1 else _of_pair(clock, units)


def _of_one(stamps: Stamps, units: StatedUnits) -> NDArray[np.float64]:
    counts, column = np.concatenate(stamps.chunks), stamps.column
    if stamps.is_text:
        return counts
    if (size := units.size(column.index, column.heading, column.unit, "s")) is not None:
        return counts * size
    size = next((each for each in EPOCH_UNITS if EPOCHS_S[0] < float(stamps.first) * each < EPOCHS_S[1]), 1.0)
    times_s = counts * size
    steps_s = np.diff(np.unique(times_s))
    step_s = np.median(steps_s) if len(steps_s) else 0
    if SPREADSHEET_DAYS[0] < stamps.first < SPREADSHEET_DAYS[1] and 0 < step_s < SPREADSHEET_STEP:
        raise ValueError(
            f"column {column.heading!r} has no unit, and looks like a spreadsheet's count of days; "
            "save seconds, under the heading 'time (s)'"
        )
    if any(step_s >= step and times_s[-1] > duration for step, duration in IMPLAUSIBLE_S):
        raise ValueError(
            f"column {column.heading!r} has no unit, and would take {times_s[-1]:g} s in steps of {step_s:g} s. "
            "Does it count milliseconds, microseconds or nanoseconds? Give the unit, as in 'time (ms)' or 'time (s)'"
        )
    return times_s


def _of_pair(clock: list[Stamps], units: StatedUnits) -> NDArray[np.float64]:
    columns = [stamps.column for stamps in clock]
    sizes = [units.own(each.index, each.heading, each.unit, "s", 0) or 0 for each in columns]
    if len(clock) == 2 and 0 < min(sizes) < max(sizes) == 1:
        whole, part = (clock[index] for index in np.argsort(sizes)[::-1])
        seconds, fractions_s = np.concatenate(whole.chunks), np.concatenate(part.chunks) * min(sizes)
        # Two whole clocks in different units are no pair, and must not be added.
        if not (seconds % 1).any() and (fractions_s + float(part.first) * min(sizes)).max() < 1:
            return np.asarray(seconds + fractions_s)
    raise ValueError(
        f"it needs one column named time and has {len(clock)}: {', '.join(each.heading for each in columns)}; "
        "delete or rename all but one"
    )
