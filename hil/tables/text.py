"""Delimited text, as loggers and spreadsheets save it.

The first lines decide the separator, the decimal mark and the header. A cell that is not a number
becomes NaN, which matters only if its column is used.
"""

import itertools
import math
import re
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hil.tables.cut_off import WholeLines
from hil.tables.delimited import (
    MAYBE_THOUSANDS,
    SAMPLE_LINES,
    SEPARATORS,
    Row,
    count_numbers,
    explaining_csv_errors,
    fit_to_width,
    read_lines,
    split_rows,
    until_quote_closes,
)
from hil.tables.table import Column, Table, check_size
from hil.tables.units import parse_unit

CHUNK_VALUES = 50_000  # One odd cell sends its whole chunk to the slow parser, so chunks are small.

UNIT = re.compile(r"[(\[].*[)\]]|([mµun]?s|rad|deg|°|[cm]?m|N[ .·*]?m|N|A|V|Pa|bar|kg|%|-)(/s\S*)?|")
TIME_NAMES = {"t", "time", "timestamp", "time_stamp", "stamp"}
SUMMARIES = {"total", "sum", "mean", "average"}
# Beside decimal commas a point may group thousands, so it must fail to parse.
FROM_DECIMAL_COMMA = str.maketrans(",.", ".,")

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class _Layout:
    separator: str
    decimal_comma: bool
    first_data_line: int
    header: list[str]  # as long as a row; empty strings where the file names nothing
    units: list[str]  # the same, from a row of units under the header


def read_text(path: Path) -> Table:
    with explaining_csv_errors():
        layout = _find_layout(list(itertools.islice(read_lines(path), SAMPLE_LINES)))
        lines = WholeLines(path, layout.separator, layout.first_data_line)
        return replace(_read_values(iter(lines), layout), cut_off_line=lines.cut_off_line)


def _is_comment(cells: list[str]) -> bool:
    first = cells[0]
    return first.startswith(("# ", "%") if len(cells) > 1 else ("#", "%")) or first.lower() in SUMMARIES


def _numeric_characters(lines: list[str], separator: str) -> int:
    rows = [cells for _, cells in split_rows(lines, separator)]
    numeric = [cells for cells in rows if count_numbers(cells) > 1]
    # By characters, since a wrong separator cuts dates and decimal commas into many short numbers.
    return sum(len(cell.strip()) for cells in numeric for cell in cells if count_numbers([cell]))


def _find_layout(lines: list[str]) -> _Layout:
    separator = max(SEPARATORS, key=lambda each: _numeric_characters(lines, each))
    rows = list(split_rows(lines, separator))
    numeric = [cells for _, cells in rows if count_numbers(cells) > 1 and not _is_comment(cells)]
    if not numeric:
        raise ValueError(
            f"its first {SAMPLE_LINES} lines have no row of two or more numbers; it must be UTF-8 text, "
            "separated by commas, semicolons, tabs, bars or spaces"
        )
    width = statistics.mode(map(len, numeric))
    check_size(0, width)
    first = _find_first_data_row([cells for _, cells in rows], statistics.mode(map(count_numbers, numeric)))
    with_comma = [
        cell.strip() for cells in numeric for cell in cells if "," in cell and count_numbers([cell])
    ]
    header, units = _find_header([cells for _, cells in rows[:first]], width)
    return _Layout(
        separator=separator,
        decimal_comma=any(separator == ";" or not MAYBE_THOUSANDS.fullmatch(cell) for cell in with_comma),
        first_data_line=rows[first][0],
        header=header,
        units=units,
    )


def _find_first_data_row(rows: list[list[str]], usual_numbers: int) -> int:
    """The first full row, or those with a few gaps just above it. A title's numbers lie above the header."""
    counts = [0 if _is_comment(cells) else count_numbers(cells) for cells in rows]
    first = next((index for index, count in enumerate(counts) if count >= usual_numbers), 0)
    while first > 0 and 2 * counts[first - 1] > usual_numbers:
        first -= 1
    # Under a header of names, a row that happens to count upwards is data.
    is_header = _is_numbering(rows[first]) and not any(_find_header(rows[:first], len(rows[first]))[0])
    return first + (is_header and first + 1 < len(rows))


def _is_numbering(cells: list[str]) -> bool:
    """Whether this is a header that only counts the columns, as pandas writes for unnamed ones."""
    labels = [cell for cell in cells if cell]
    numbers = [str(index) for index in range(len(labels) + 1)]
    return len(labels) > 2 and labels in (numbers[:-1], numbers[1:])


def _find_header(rows_above: list[list[str]], width: int) -> tuple[list[str], list[str]]:
    """The columns' names and their units, each as empty strings if no row gives them."""
    blank, candidates = [""] * width, []
    for cells in rows_above:
        names = [cell.strip() for cell in cells]
        if names[0] in ("#", "%") and len(names) > width:
            del names[0]
        names[0] = names[0].lstrip("#% ")
        if 2 * sum(map(bool, names)) > width and not any(names[width:]) and len(names) >= width - 1:
            candidates.append([*names, ""][:width])
    if not candidates or _is_numbering(candidates[-1]):
        return blank, blank
    last = candidates[-1]
    are_units = len(set(filter(None, last))) < sum(map(bool, last)) or all(
        UNIT.fullmatch(cell) or parse_unit(cell) for cell in last
    )
    return (candidates[-2], last) if are_units and len(candidates) > 1 else (last, blank)


def _read_values(lines: Iterator[tuple[int, str]], layout: _Layout) -> Table:
    chunk_lines = CHUNK_VALUES // len(layout.header)
    chunks: list[Floats] = []
    first_gaps: dict[int, str] = {}
    n_values = 0
    while numbered := list(itertools.islice(lines, chunk_lines)):
        first_line, chunk = numbered[0][0], [line for _, line in numbered]
        values = _parse_plain(chunk, layout)
        if values is None:
            rows = [
                (line, cells)
                for line, cells in split_rows(chunk, layout.separator, first_line, until_quote_closes(lines))
                if cells not in (layout.header, layout.units) and not _is_comment(cells)
            ]
            values = _parse_cells(rows, layout)
            gaps = ~np.isfinite(values)
            for column in set(np.flatnonzero(gaps.any(axis=0)).tolist()) - first_gaps.keys():
                first_gaps[column] = _describe_gap(rows[gaps[:, column].argmax()], column, layout)
        n_values += values.size
        check_size(n_values)
        chunks.append(values)
    matrix = np.concatenate(chunks or [np.empty((0, len(layout.header)))])
    has_header = any(layout.header)
    return Table(
        [
            Column(
                name if has_header else f"column_{index + 1}",
                matrix[:, index],
                first_gap=first_gaps.get(index, ""),
            )
            for index, name in enumerate(layout.header)
        ],
        rate_hz=_rate_from_units_row(matrix, layout),
    )


def _rate_from_units_row(matrix: Floats, layout: _Layout) -> float | None:
    for name, text, times in zip(layout.header, layout.units, matrix.T, strict=True):
        if name.casefold() in TIME_NAMES and (unit := parse_unit(text)) and unit.base == "s":
            steps_s = np.diff(times[np.isfinite(times)]) * unit.size
            if len(steps_s) and (step_s := float(np.median(steps_s))) > 0:
                return 1 / step_s
    return None


def _parse_plain(lines: list[str], layout: _Layout) -> Floats | None:
    """NumPy's parser, which is four times as fast, where the lines hold nothing but finite numbers."""
    if not any(map(str.strip, lines)):
        return None
    if layout.decimal_comma:
        if layout.separator == ",":
            return None
        lines = "".join(lines).translate(FROM_DECIMAL_COMMA).split("\n")
    try:
        delimiter = None if layout.separator == " " else layout.separator
        values = np.loadtxt(lines, delimiter=delimiter, comments=None, ndmin=2)
    except ValueError:
        return None
    return values if values.shape[1] == len(layout.header) and np.isfinite(values).all() else None


def _parse_cells(chunk: list[Row], layout: _Layout) -> Floats:
    width = len(layout.header)
    cells: list[str] = []
    for _, row in chunk:
        cells += row if len(row) == width else fit_to_width(row, width) or [""] * width
    if layout.decimal_comma and cells:
        cells = "\0".join(cell.replace("\0", "?") for cell in cells).translate(FROM_DECIMAL_COMMA).split("\0")
    values = np.empty((len(chunk), width))
    for column in range(width):
        try:
            values[:, column] = list(map(float, cells[column::width]))
        except ValueError:
            values[:, column] = list(map(_number_or_nan, cells[column::width]))
    return values


def _number_or_nan(cell: str) -> float:
    try:
        return float(cell.replace("−", "-"))
    except ValueError:
        return math.nan


def _describe_gap(row: Row, column: int, layout: _Layout) -> str:
    line, cells = row
    if fit_to_width(cells, len(layout.header)) is None:
        return f"line {line} has {len(cells)} cells, where the other lines have {len(layout.header)}"
    cell = cells[column].strip()
    if not cell:
        return f"line {line} has an empty cell"
    mark = "comma" if layout.decimal_comma else "point"
    return f"line {line} has {cell[:40]!r}, which is not a plain finite number with a decimal {mark}"
