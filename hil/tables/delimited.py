"""Lines and cells of delimited text."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

TEXT_ENDINGS = (".csv", ".tsv", ".txt")
SEPARATORS = ("\t", ";", ",", "|", " ")
SAMPLE_LINES = 500  # searched for the header: more than any title, and few enough to try with every separator
# a hundred for each of the most columns; a binary file may have no line ends at all
MAX_LINE_CHARACTERS = 1_000_000

NUMBER = re.compile(r"[-+−]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)
MAYBE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")

Row = tuple[int, list[str]]  # its line number and its cells


@contextmanager
def explaining_csv_errors() -> Iterator[None]:
    try:
        yield
    except csv.Error as error:
        raise ValueError(f"it is not delimited text ({error}); is a quotation mark left open?") from error


def read_lines(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        while line := file.readline(MAX_LINE_CHARACTERS):
            if len(line) == MAX_LINE_CHARACTERS:
                raise ValueError(f"a line is longer than the limit of {MAX_LINE_CHARACTERS:,} characters")
            yield line


def split_rows(
    lines: list[str], separator: str, first_line: int = 1, rest: Iterable[str] = ()
) -> Iterator[Row]:
    """The rows that begin in `lines`. A quoted cell may go on into `rest`."""
    source: Iterable[str] = itertools.chain(lines, rest)
    if separator == " ":
        source = (" ".join(line.split()) for line in source)
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    while (n_read := reader.line_num) < len(lines):
        if any(map(str.strip, cells := next(reader))):
            yield first_line + n_read, cells


def until_quote_closes(lines: Iterator[tuple[int, str]]) -> Iterator[str]:
    """Left to itself, the csv module would take all the remaining rows for one cell."""
    yield from (line for _, line in lines)
    raise csv.Error("it ends inside a quoted cell")


def count_numbers(cells: list[str]) -> int:
    return sum(bool(NUMBER.fullmatch(cell.strip())) for cell in cells)


def fit_to_width(cells: list[str], width: int) -> list[str] | None:
    """Drop trailing separators. A row of any other length cannot be matched to the columns."""
    return None if len(cells) < width or any(map(str.strip, cells[width:])) else cells[:width]
