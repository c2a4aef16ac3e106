"""From a file of any known format to checked matrices of inputs and outputs."""

import math
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hil.log.format import log_at
from hil.subject import KEY, TABLE, Subject
from hil.tables.array_formats import OPENERS, read_arrays
from hil.tables.clock import clocks, in_seconds, stamps_of
from hil.tables.delimited import TEXT_ENDINGS
from hil.tables.headings import with_stamp_units
from hil.tables.sheet import bare_sheet
from hil.tables.stated_units import StatedUnits
from hil.tables.table import Column, Table, check_file_size
from hil.tables.text import read_text
from hil_tools.data.columns import choose_columns
from hil_tools.data.logs import read_samples
from hil_tools.scoring import Floats

READERS: dict[str, Callable[[Path], Table]] = {
    **dict.fromkeys(OPENERS, read_arrays),
    ".mcap": read_samples,
    **dict.fromkeys(TEXT_ENDINGS, read_text),
}
MIN_ROWS = 10  # a block is at most a tenth of the recording
MAX_MAGNITUDE = 1e30  # the learner takes anything larger for not finite
ASSUMED_RATE_HZ = 100.0  # it sets only the size of the blocks, and is a usual logger's


@dataclass(frozen=True)
class Recording:
    """Rows in time order, all finite."""

    inputs: Floats
    outputs: Floats
    input_names: list[str]
    output_names: list[str]
    unused_names: list[str]
    rate_hz: float | None
    dropped_rows: int
    cut_off_line: int | None  # a last row that was cut off, which counts as dropped
    settings: dict[str, Any]  # those that its task gives a learner of these inputs, if it is a log
    label: str  # what the outputs of a log mean
    subject: Subject  # what a model of it is a model of

    @property
    def block_rows(self) -> int:
        """One second of rows, but at most a tenth of the recording."""
        return max(1, min(round(self.rate_hz or ASSUMED_RATE_HZ), len(self.inputs) // 10))


def read_recording(
    path: str | os.PathLike[str],
    inputs: str | None = None,
    outputs: str | None = None,
    *,
    rate_hz: float | None = None,
    drop_incomplete: bool = False,
) -> Recording:
    """Read a file. `inputs` and `outputs` are comma-separated names, patterns, numbers or ranges."""
    path = log_at(Path(path))
    try:
        if path.suffix.lower() not in READERS:
            raise ValueError(f"its name must end in one of {', '.join(READERS)}")
        check_file_size(path)
        table = READERS[path.suffix.lower()](path)
        return _extract(table, inputs, outputs, rate_hz, drop_incomplete)
    except ValueError as error:
        raise ValueError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from error


def _extract(
    table: Table, inputs: str | None, outputs: str | None, rate_hz: float | None, drop_incomplete: bool
) -> Recording:
    if len(table.columns) < 2:
        raise ValueError("it needs at least two columns of real numbers, in vectors or matrices")
    input_indices, output_indices = choose_columns(table.columns, inputs, outputs)
    used = {index: table.columns[index] for index in input_indices + output_indices}
    complete = _complete_rows(list(used.values()), drop_incomplete)
    n_rows = int(complete.sum())
    if n_rows < MIN_ROWS:
        raise ValueError(f"it has {n_rows} complete rows, and at least {MIN_ROWS} are needed")
    if rate_hz is None:
        rate_hz = table.rate_hz or _rate_from_time(table.columns)
    if rate_hz is not None and not 0 < rate_hz < math.inf:
        raise ValueError(f"the rate must be a positive number of hertz, not {rate_hz}")

    def gather(indices: list[int]) -> Floats:
        matrix = np.empty((n_rows, len(indices)))
        for place, index in enumerate(indices):
            matrix[:, place] = used[index].values[complete]
        return matrix

    settings = dict(table.settings or {})
    label = settings.pop("label", "")
    subject = Subject.parse(settings.pop("metadata", {}).get(KEY, {"kind": TABLE}))
    input_names, output_names = (
        [used[index].name for index in side] for side in (input_indices, output_indices)
    )
    return Recording(
        inputs=gather(input_indices),
        outputs=gather(output_indices),
        input_names=input_names,
        output_names=output_names,
        unused_names=[column.name for index, column in enumerate(table.columns) if index not in used],
        rate_hz=rate_hz,
        dropped_rows=len(complete) - n_rows + bool(table.cut_off_line),
        cut_off_line=table.cut_off_line,
        settings=settings
        if settings and input_indices == choose_columns(table.columns, None, None)[0]
        else {},
        label=label,
        subject=subject.model_copy(update={"inputs": input_names, "outputs": output_names}),
    )


def _complete_rows(columns: list[Column], drop_incomplete: bool) -> np.typing.NDArray[np.bool_]:
    first = columns[0]
    complete = np.ones(len(first.values), dtype=bool)
    for column in columns:
        if len(column.values) != len(complete):
            raise ValueError(
                f"{first.name} has {len(complete)} rows, but {column.name} has {len(column.values)}"
            )
        usable = np.abs(column.values, dtype=float) <= MAX_MAGNITUDE
        if not usable.all() and not (drop_incomplete and usable.any()):
            row = int(usable.argmin())
            gap = column.first_gap or f"row {row + 1} is {column.values[row]}"
            remedy = "--drop-incomplete skips such rows" if usable.any() else "it has no numbers at all"
            raise ValueError(f"column {column.name!r}: {gap}; {remedy}")
        complete &= usable
    return complete


def _rate_from_time(columns: list[Column]) -> float | None:
    names = [column.name.rpartition("/")[2] if column.array else column.name for column in columns]
    headings = with_stamp_units(names)
    stated = StatedUnits(bare_sheet(headings), set())
    found = clocks(headings)
    # Columns of one rank that are no pair of seconds and their fraction are clocks of their own.
    singles = [[each] for several in found if len(several) > 1 for each in several]
    for clock in found + singles:
        with suppress(ValueError):
            parts = np.array([columns[each.index].values for each in clock], np.longdouble)
            parts = parts[:, np.isfinite(parts).all(axis=0)]
            if parts.shape[1] > 1:
                step_s = float(np.median(np.diff(in_seconds(list(map(stamps_of, clock, parts)), stated))))
                # Without a unit, whole steps are more likely milliseconds or ticks than seconds.
                if step_s > 0 and (clock[0].unit or step_s < 1):
                    return 1 / step_s
    return None
