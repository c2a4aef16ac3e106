"""Reads a desired motion from a CSV file. What could mean two things is refused."""

import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hil.control.denoise import LOGGED_STEP_S, logged_runs
from hil.tables.cells import CellReader
from hil.tables.clock import Stamps, choose_clock, elapsed_s
from hil.tables.delimited import Row, explaining_csv_errors
from hil.tables.headings import JointColumn, words
from hil.tables.sheet import Sheet, read_sheet
from hil.tables.stated_units import StatedUnits
from hil.tables.table import check_size
from hil.waypoints.columns import choose_columns
from hil.waypoints.ros import name_columns

Array = NDArray[np.float64]

CHUNK_CELLS = 100_000  # Cells take far more memory as text than as numbers, so only so many are held at once.
LARGEST_FIRST_MOVE = 0.01  # In rad or m. No joint that leaves rest at zero gets further in one cycle.


class Waypoints(NamedTuple):
    """The arguments of Robot.follow. The derivatives are masked where they are left out."""

    times_s: Array  # from the first row
    positions: Array
    velocities: Array
    accelerations: Array


def read_waypoints(path: Path, units: Mapping[str, str]) -> Waypoints:
    """A motion that ends at rest. `units` has each axis's name and own unit."""
    try:
        with explaining_csv_errors():
            times_s, states = _read(name_columns(read_sheet(path, units)), units)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    # Close positions tell the derivatives better than a logger's columns, which lag or are left at zero.
    for run in logged_runs(times_s):
        states[run, 1:] = np.nan
    states[-1, 1:] = 0
    return Waypoints(times_s, states[:, 0], *np.ma.masked_invalid(states[:, 1:], copy=False).swapaxes(0, 1))


def _read(sheet: Sheet, units: Mapping[str, str]) -> tuple[Array, Array]:
    """Times, and row × (position, velocity, acceleration) × axis with NaN for what the file lacks."""
    columns = choose_columns(sheet.headings, units)
    rows = _waypoint_rows(sheet, columns)
    chunks = iter(lambda: list(itertools.islice(rows, max(100, CHUNK_CELLS // len(sheet.headings)))), [])
    if not (first := next(chunks, [])):
        raise ValueError("it has a header, but no waypoints")
    clock = [
        Stamps(each)
        for each in choose_clock(sheet.headings, [cells for _, cells in first], columns[0].source)
    ]
    reader, all_lines, blocks = CellReader(sheet.separator), [], []
    for chunk in itertools.chain([first], chunks):
        lines = [line for line, _ in chunk]
        check_size(lines[-1] * len(columns))
        for stamps in clock:
            stamps.add(reader, lines, [cells[stamps.column.index] for _, cells in chunk])
        blocks.append(np.full((len(chunk), 3, len(units)), np.nan))
        for column in columns:
            # A derivative may be left out where it is not known.
            given = [
                row for row, (_, cells) in enumerate(chunk) if not column.order or cells[column.index].strip()
            ]
            blocks[-1][given, column.order, list(units).index(column.joint)] = reader.numbers(
                column.heading, [lines[row] for row in given], [chunk[row][1][column.index] for row in given]
            )
        all_lines.append(np.array(lines))
    reader.check_decimal_mark()

    names = {word for heading in (*units, *_ignored(sheet, columns, clock)) for word in words(heading)[:1]}
    stated = StatedUnits(sheet, names - {"joint", "time", "unit", "units"})
    states = np.concatenate(blocks)
    states *= _sizes(columns, units, stated)
    times_s = elapsed_s(clock, stated, np.concatenate(all_lines))
    if sheet.headings[0] == "time_s" and columns[0].heading.startswith(("position.", "position_")):
        _check_export_start(float(clock[0].first) + times_s, states[:, 0])
    return times_s, states


def _check_export_start(times_s: Array, positions: Array) -> None:
    """A log holds zeros until the robot has answered, or has been armed. They are not a pose."""
    first = positions.any(axis=1).argmax()
    if (
        first > 0
        and np.abs(positions[first]).max() > LARGEST_FIRST_MOVE
        and times_s[first] - times_s[first - 1] <= LOGGED_STEP_S
    ):
        raise ValueError(
            "it begins with zeros from before the robot was armed; "
            f"export it with --start {np.ceil(times_s[first] * 1e3) / 1e3:g}"
        )


def _waypoint_rows(sheet: Sheet, columns: list[JointColumn]) -> Iterator[Row]:
    """A column of units goes into the notes. PlotJuggler gives other topics' messages rows of their own."""
    unit_columns = [index for index, each in enumerate(sheet.headings) if {"unit", "units"} & {*words(each)}]
    seen = set()
    for line, cells in sheet.rows:
        for index in unit_columns:
            if cells[index] not in seen:
                seen.add(cells[index])
                sheet.notes.append((line, f"units: {cells[index]}"))
        if sheet.headings[0] != "__time" or any(cells[column.index] for column in columns):
            yield line, cells


def _ignored(sheet: Sheet, columns: list[JointColumn], clock: list[Stamps]) -> list[str]:
    used = {column.index for column in columns} | {stamps.column.index for stamps in clock}
    return [heading for index, heading in enumerate(sheet.headings) if index not in used]


def _sizes(columns: list[JointColumn], units: Mapping[str, str], stated: StatedUnits) -> Array:
    """Order × axis. A derivative with no unit of its own has its position's, per second."""
    sizes = np.ones((3, len(units)))
    for column in columns:
        axis, about = (
            list(units).index(column.joint),
            (column.index, column.heading, column.unit, units[column.joint]),
        )
        if column.order == 0:
            sizes[:, axis] = stated.size(*about) or 1
        else:
            sizes[column.order, axis] = stated.own(*about, column.order) or sizes[0, axis]
    return sizes
