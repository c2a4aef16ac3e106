"""Leaves out the last row of a text file whose writer was stopped in the middle of it."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from hil.tables.delimited import NUMBER, read_lines, split_rows

TAIL_BYTES = 2**19  # holds a hundred rows of 250 columns with all their digits
COMPARED_ROWS = 100  # enough to show how a column is written, and few enough to be of the same motion
RARE_SHARE = 0.05  # of those rows: a writer that drops trailing zeros leaves so many numbers short
SURPRISING_STEPS = 3  # times the largest step among those rows
_STARTS_AS_DATA = re.compile(r'\s*"?[-+−.\d\0]')  # A power cut can leave zero bytes.


class WholeLines:
    """The numbered lines from `first_line` on. Once they are read, `cut_off_line` is the one left out, if any."""

    def __init__(self, path: Path, separator: str, first_line: int) -> None:
        self._path, self._separator, self._first_line = path, separator, first_line
        self.cut_off_line: int | None = None

    def __iter__(self) -> Iterator[tuple[int, str]]:
        lines = itertools.islice(enumerate(read_lines(self._path), 1), self._first_line - 1, None)
        if (held := next(lines, None)) is None:
            return
        for line in lines:
            yield held
            held = line
        if self._is_cut_off(held[1], n_rows_above=held[0] - self._first_line):
            self.cut_off_line = held[0]
        else:
            yield held

    def _is_cut_off(self, last: str, n_rows_above: int) -> bool:
        if not _STARTS_AS_DATA.match(last):
            return False
        with self._path.open("rb") as file:
            file.seek(max(0, self._path.stat().st_size - TAIL_BYTES))
            tail = file.read().decode(errors="replace").splitlines()[1:-1]
        tail = tail[max(0, len(tail) - min(n_rows_above, 2 * COMPARED_ROWS)) :]
        *above, cells = [
            row
            for line in (*tail, last)
            if _STARTS_AS_DATA.match(line)
            for _, row in split_rows([line.replace("\0", "?")], self._separator)
        ] or [[]]
        if not above:
            return False
        is_short = len(cells) < min(map(len, above))
        if last.endswith("\n"):
            return is_short
        # Messages of several publishers differ in length.
        alike = [row[-1].strip() for row in above if len(row) == len(cells)]
        if not alike:
            return len(cells) < max(map(len, above))
        has_open_quote = last.count('"') % 2 == 1 and last[-1] != '"'
        return has_open_quote or _is_cut_number(cells[-1].strip(), alike)


def _is_cut_number(cell: str, above: list[str]) -> bool:
    """Many programs end a whole file without a line break, so the cell is judged by those above it."""
    numbers = [each for each in above if NUMBER.fullmatch(each)][-COMPARED_ROWS:]
    if not numbers or (not cell and "" in above):
        return False
    if not NUMBER.fullmatch(cell):
        return True
    n_decimals, usual = _count_decimals(cell), [_count_decimals(each) for each in numbers]
    if n_decimals < np.quantile(usual, RARE_SHARE, method="lower"):
        return True
    if n_decimals >= max(usual) > 0:
        return False
    # What is lost may be an exponent, or digits of a whole number.
    values = np.array([each.replace("−", "-").replace(",", ".") for each in (*numbers, cell)], float)
    with np.errstate(invalid="ignore"):
        steps = np.abs(np.diff(values))
    return len(steps) > 1 and bool(steps[-1] > SURPRISING_STEPS * steps[:-1].max())


def _count_decimals(number: str) -> int:
    """The characters after the decimal mark, an exponent's included."""
    return len(number.replace(",", ".").partition(".")[2])
