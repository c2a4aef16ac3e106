"""Reads a desired motion from a CSV file: a time column, and a column named after each joint."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hil.tables.table import Column
from hil.tables.text import read_text

# A name, and perhaps a unit after it: "elbow", "Elbow (deg)", "time_s".
HEADING = re.compile(r"(?P<name>.*?)(?:\s*[(\[]\s*(?P<unit>.*?)\s*[)\]]|_(?P<suffix>s|ms|rad|deg|m|mm|px))?")
TIME_NAMES = ("time", "t", "timestamp")
TIME_UNITS = {"": 1.0, "s": 1.0, "sec": 1.0, "ms": 1e-3}
POSITION_UNITS = {
    "rad": {"": 1.0, "rad": 1.0, "deg": np.pi / 180, "°": np.pi / 180},
    "m": {"": 1.0, "m": 1.0, "mm": 1e-3},
    "px": {"": 1.0, "px": 1.0},
}


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def _values(columns: list[Column], names: Sequence[str], units: dict[str, float]) -> NDArray[np.float64]:
    wanted, found = set(map(_plain, names)), []
    for column in columns:
        heading = HEADING.fullmatch(" ".join(column.name.casefold().split()))
        if _plain(column.name) in wanted:
            found.append((column, ""))
        elif heading and _plain(heading["name"]) in wanted:
            found.append((column, heading["unit"] or heading["suffix"]))
    if len(found) != 1:
        headings = ", ".join(column.name for column in columns[:40])
        raise ValueError(
            f"it needs one column named {names[0]} and has {len(found)}; its columns are {headings}"
        )
    column, unit = found[0]
    if unit not in units:
        raise ValueError(f"column {column.name!r}: the unit must be one of {', '.join(filter(None, units))}")
    if not np.isfinite(column.values).all():
        raise ValueError(f"column {column.name!r}: {column.first_gap}")
    return np.asarray(column.values * units[unit])


def read_waypoints(path: Path, units: Mapping[str, str]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Times that count from the first row, and a row of positions for each. `units` has each axis's own unit."""
    try:
        columns = read_text(path).columns
        times_s = _values(columns, TIME_NAMES, TIME_UNITS)
        positions = np.column_stack(
            [_values(columns, [name], POSITION_UNITS[unit]) for name, unit in units.items()]
        )
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    return times_s - times_s[0], positions
