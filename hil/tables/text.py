"""Delimited text, as loggers and spreadsheets save it.

The first lines decide the separator, the decimal mark and the header. A cell that is not a number
becomes NaN, which matters only if its column is used.
"""

import csv
import itertools
import math
import re
import statistics
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hil.tables.table import Column, Table, check_size

SEPARATORS = ("\t", ";", ",", "|", " ")
SAMPLE_LINES = 500
MAX_LINE_CHARACTERS = 1_000_000
CHUNK_VALUES = 50_000

NUMBER = re.compile(r"[-+−]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)
MAYBE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")
UNIT = re.compile(r"[(\[].*[)\]]|([mµun]?s|rad|deg|°|[cm]?m|N[ .·*]?m|N|A|V|Pa|bar|kg|%|-)(/s\S*)?|")
SUMMARIES = {"total", "sum", "mean", "average"}
# Beside decimal commas a point may group thousands, so it must fail to parse.
FROM_DECIMAL_COMMA = str.maketrans(",.", ".,")

Floats = NDArray[np.float64]
Row = tuple[int, list[str]]  # its line number and its cells


@dataclass(frozen=True)
class _Layout:
    separator: str
    decimal_comma: bool
    first_data_line: int
    header: list[str]  # as long as a row; empty strings where the file names nothing


def read_text(path: Path) -> Table:
    try:
        layout = _find_layout(list(itertools.islice(_lines(path), SAMPLE_LINES)))
        return _read_values(
            itertools.islice(enumerate(_lines(path), 1), layout.first_data_line - 1, None), layout
        )
    except csv.Error as error:
        raise ValueError(f"it is not delimited text ({error}); is a quotation mark left open?") from error


def _lines(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        while line := file.readline(MAX_LINE_CHARACTERS):
            if len(line) == MAX_LINE_CHARACTERS:
                raise ValueError(f"a line is longer than the limit of {MAX_LINE_CHARACTERS:,} characters")
            yield line


def _rows(lines: list[str], separator: str, first_line: int = 1, rest: Iterable[str] = ()) -> Iterator[Row]:
    """Those that begin in `lines`. A quoted cell may go on into `rest`."""
    source: Iterable[str] = itertools.chain(lines, rest)
    if separator == " ":
        source = (" ".join(line.split()) for line in source)
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    while (n_read := reader.line_num) < len(lines):
        if any(map(str.strip, cells := next(reader))):
            yield first_line + n_read, cells


def _until_quote_closes(lines: Iterator[tuple[int, str]]) -> Iterator[str]:
    """Left to itself, the csv module would take all the remaining rows for one cell."""
    yield from (line for _, line in lines)
    raise csv.Error("it ends inside a quoted cell")


def _is_comment(cells: list[str]) -> bool:
    first = cells[0]
    return first.startswith(("# ", "%") if len(cells) > 1 else ("#", "%")) or first.lower() in SUMMARIES


def _count_numbers(cells: list[str]) -> int:
    return sum(bool(NUMBER.fullmatch(cell.strip())) for cell in cells)


def _numeric_characters(lines: list[str], separator: str) -> int:
    rows = [cells for _, cells in _rows(lines, separator)]
    numeric = [cells for cells in rows if _count_numbers(cells) > 1]
    # By characters, since a wrong separator cuts dates and decimal commas into many short numbers.
    return sum(len(cell.strip()) for cells in numeric for cell in cells if _count_numbers([cell]))


def _find_layout(lines: list[str]) -> _Layout:
    separator = max(SEPARATORS, key=lambda each: _numeric_characters(lines, each))
    rows = list(_rows(lines, separator))
    numeric = [cells for _, cells in rows if _count_numbers(cells) > 1 and not _is_comment(cells)]
    if not numeric:
        raise ValueError(
            f"its first {SAMPLE_LINES} lines have no row of two or more numbers; it must be UTF-8 text, "
            "separated by commas, semicolons, tabs, bars or spaces"
        )
    width = statistics.mode(map(len, numeric))
    check_size(0, width)
    first = _find_first_data_row([cells for _, cells in rows], statistics.mode(map(_count_numbers, numeric)))
    with_comma = [
        cell.strip() for cells in numeric for cell in cells if "," in cell and _count_numbers([cell])
    ]
    return _Layout(
        separator=separator,
        decimal_comma=any(separator == ";" or not MAYBE_THOUSANDS.fullmatch(cell) for cell in with_comma),
        first_data_line=rows[first][0],
        header=_find_header([cells for _, cells in rows[:first]], width),
    )


def _find_first_data_row(rows: list[list[str]], usual_numbers: int) -> int:
    """The first full row, or those with a few gaps just above it. A title's numbers lie above the header."""
    counts = [0 if _is_comment(cells) else _count_numbers(cells) for cells in rows]
    first = next((index for index, count in enumerate(counts) if count >= usual_numbers), 0)
    while first > 0 and 2 * counts[first - 1] > usual_numbers:
        first -= 1
    # Under a header of names, a row that happens to count upwards is data.
    is_header = _is_numbering(rows[first]) and not any(_find_header(rows[:first], len(rows[first])))
    return first + (is_header and first + 1 < len(rows))


def _is_numbering(cells: list[str]) -> bool:
    """Whether this is a header that only counts the columns, as pandas writes for unnamed ones."""
    labels = [cell for cell in cells if cell]
    numbers = [str(index) for index in range(len(labels) + 1)]
    return len(labels) > 2 and labels in (numbers[:-1], numbers[1:])


def _find_header(rows_above: list[list[str]], width: int) -> list[str]:
    candidates = []
    for cells in rows_above:
        names = [cell.strip() for cell in cells]
        if names[0] in ("#", "%") and len(names) > width:
            del names[0]
        names[0] = names[0].lstrip("#% ")
        if 2 * sum(map(bool, names)) > width and not any(names[width:]) and len(names) >= width - 1:
            candidates.append([*names, ""][:width])
    if not candidates or _is_numbering(candidates[-1]):
        return [""] * width
    last = candidates[-1]
    are_units = len(set(filter(None, last))) < sum(map(bool, last)) or all(map(UNIT.fullmatch, last))
    return candidates[-2] if are_units and len(candidates) > 1 else last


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
                for line, cells in _rows(chunk, layout.separator, first_line, _until_quote_closes(lines))
                if cells != layout.header and not _is_comment(cells)
            ]
            values = _parse_cells(rows, layout)
            gaps = ~np.isfinite(values)
            for column in set(np.flatnonzero(gaps.any(axis=0)).tolist()) - first_gaps.keys():
                first_gaps[column] = _describe_gap(rows[gaps[:, column].argmax()], column, layout)
        n_values += values.size
        check_size(n_values)
        chunks.append(values)
    matrix = np.concatenate(chunks)
    has_header = any(layout.header)
    return Table(
        [
            Column(
                name if has_header else f"column_{index + 1}",
                matrix[:, index],
                first_gap=first_gaps.get(index, ""),
            )
            for index, name in enumerate(layout.header)
        ]
    )


def _fit_to_width(cells: list[str], width: int) -> list[str] | None:
    """Drop trailing separators. A row of any other length cannot be matched to the columns."""
    return None if len(cells) < width or any(map(str.strip, cells[width:])) else cells[:width]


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
        cells += row if len(row) == width else _fit_to_width(row, width) or [""] * width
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
    if _fit_to_width(cells, len(layout.header)) is None:
        return f"line {line} has {len(cells)} cells, where the other lines have {len(layout.header)}"
    cell = cells[column].strip()
    if not cell:
        return f"line {line} has an empty cell"
    mark = "comma" if layout.decimal_comma else "point"
    return f"line {line} has {cell[:40]!r}, which is not a plain finite number with a decimal {mark}"
