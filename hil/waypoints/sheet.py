"""A file as headings, units, notes and rows. Under the header, only blank lines and comments are not rows."""

import itertools
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from hil.tables.delimited import (
    SAMPLE_LINES,
    SEPARATORS,
    Row,
    count_numbers,
    fit_to_width,
    read_lines,
    split_rows,
    until_quote_closes,
)
from hil.tables.table import check_size
from hil.tables.units import parse_unit
from hil.waypoints.headings import joint_columns, time_columns

COMMENT = re.compile(r'\s*"?(#(?![A-Z/0]+[!?]|N/A|#+[,;\t])|%|//)')  # But not a spreadsheet's #REF! or #####.
NUMBERED_HEADER = re.compile(r".*\b(joint_names|name|position|(actual|target)_q)[._\[]?0")


@dataclass(frozen=True)
class Sheet:
    headings: list[str]
    units: Row | None  # from a row of units
    notes: list[
        tuple[int, str]
    ]  # titles and comments by line, which are complete once the rows have been read
    rows: Iterator[Row]  # as wide as the headings
    separator: str


def read_sheet(path: Path, joints: Collection[str]) -> Sheet:
    sample = list(itertools.islice(read_lines(path), SAMPLE_LINES))
    separator, (header_line, headings) = _find_header(sample, joints)
    check_size(0, len(headings))
    notes = list(enumerate(sample[: header_line - 1], 1))
    above = [row for line, text in notes for row in split_rows([text], separator, line)]
    for line, cells in above:
        if count_numbers(cells) >= len(headings):
            raise ValueError(f"line {line} is a row of numbers above the header; move it below, or delete it")

    below = [
        row
        for line, text in enumerate(sample[header_line : header_line + 3], header_line + 1)
        for row in split_rows([text], separator, line)
    ]
    units = _find_units(above[-1:], below[:1], headings)
    units_line = units[0] if units else 0
    notes = [note for note in notes if note[0] != units_line]
    lines = itertools.islice(enumerate(read_lines(path), 1), max(header_line, units_line), None)
    return Sheet(headings, units, notes, _rows(lines, separator, headings, notes), separator)


def _cells_of_header(cells: list[str], separator: str) -> list[str]:
    if separator == " ":  # "time (s)" is one heading.
        cells = re.split(r" (?![(\[])", " ".join(cells).lstrip("#% "))
    headings = [cell.strip() for cell in (cells[0].lstrip("#% "), *cells[1:])]
    return headings[: max((index + 1 for index, heading in enumerate(headings) if heading), default=0)]


def _find_header(sample: list[str], joints: Collection[str]) -> tuple[str, Row]:
    """The line that names the most of the time and the joints. Of equals, the last one above the numbers."""
    best_score, best = 0, None
    for line, text in enumerate(sample, 1):
        splits = [
            (each, cells) for each in SEPARATORS for _, cells in split_rows([text], each) if len(cells) > 1
        ]
        if (
            best
            and not COMMENT.match(text)
            and any(each == best[0] and _is_data(cells, best[1][1]) for each, cells in splits)
        ):
            break
        for separator, cells in reversed(splits):
            headings = _cells_of_header(cells, separator)
            check_size(0, len(headings))
            named = {column.joint for column in joint_columns(headings, joints) if column.order == 0}
            score = len(named) + any(time_columns(headings)) + any(map(NUMBERED_HEADER.match, headings))
            is_remark = (
                best
                and best[1][0] < line
                and COMMENT.match(text)
                and not COMMENT.match(sample[best[1][0] - 1])
            )
            # A row of units, such as "ms,deg", looks like a header that names the time alone.
            if score > best_score or (score == best_score > 1 and not is_remark):
                best_score, best = score, (separator, (line, headings))
    if best is None:
        raise ValueError(
            f"its first {SAMPLE_LINES} lines have no header such as 'time,{','.join(joints)}'; it must be UTF-8 "
            "text, separated by commas, semicolons, tabs, bars or spaces"
        )
    return best


def _is_data(cells: list[str], headings: list[str]) -> bool:
    return count_numbers(cells) >= 2 and len(cells) >= len(headings)


def _find_units(above: list[Row], below: list[Row], headings: list[str]) -> Row | None:
    """A row of words beside the header, of which one at least is a unit."""
    for line, cells in (*below, *above):
        cells = [cells[0].lstrip("#% "), *cells[1:]]
        cells = cells[1:] if not cells[0] and len(cells) > len(headings) and cells[-1].strip() else cells
        fitted = fit_to_width(cells, len(headings))
        if fitted and not count_numbers(fitted) and any(map(parse_unit, fitted)):
            return line, [cell.strip() for cell in fitted]
    return None


def _rows(
    lines: Iterator[tuple[int, str]], separator: str, headings: list[str], notes: list[tuple[int, str]]
) -> Iterator[Row]:
    width = len(headings)
    for line, text in lines:
        if COMMENT.match(text):
            notes.append((line, text))
            continue
        for _, cells in split_rows([text], separator, line, until_quote_closes(lines)):
            fitted = cells if len(cells) == width else fit_to_width(cells, width)
            if fitted is None:
                raise ValueError(
                    f"line {line} has {len(cells)} cells, and the header has {width}; "
                    "mend it, or begin it with # if it is no waypoint"
                )
            if fitted != headings:
                yield line, fitted
