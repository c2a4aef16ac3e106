"""A file as headings, units, notes and rows. Under the header, only blank lines and comments are not rows."""

import itertools
import re
from collections.abc import Callable, Collection, Iterator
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
from hil.tables.headings import joint_columns, time_columns
from hil.tables.table import check_size
from hil.tables.units import NO_UNIT, parse_unit

# Not a label such as #1, nor a spreadsheet's #REF!, #N/A or #####, whose row would be lost.
COMMENT = re.compile(r'\s*"?(#(?!\d|[A-Z/0]+[!?]|N/A|#+[,;\t])|%|//)')
UNITS_LABEL = re.compile(r"^[#%\s]*(units?\s*[:=])?", re.IGNORECASE)
NUMBERED_HEADER = re.compile(r".*\b(joint_names|name|position|(actual|target)_q)[._\[]?0")

CountKnown = Callable[[list[str], Collection[str]], int]  # of some headings, given the joints' names


@dataclass(frozen=True)
class Sheet:
    headings: list[str]
    units: Row | None  # from a row of units
    notes: list[tuple[int, str]]  # titles and comments by line, complete once the rows have been read
    rows: Iterator[Row]  # as wide as the headings
    separator: str
    n_lines_above: int = 0  # above the rows


def bare_sheet(headings: list[str]) -> Sheet:
    """For a file that states its units in the headings or not at all."""
    return Sheet(headings, None, [], iter(()), "")


def read_sheet(path: Path, joints: Collection[str], count_known: CountKnown | None = None) -> Sheet:
    """The header is the line with the most headings that `count_known` knows: by default, the joints' positions."""
    sample = list(itertools.islice(read_lines(path), SAMPLE_LINES))
    separator, (header_line, headings) = _find_header(sample, joints, count_known)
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
    units = _find_units(below[:1] + above[-1:], header_line, len(headings))
    units_line = units[0] if units else 0
    notes = [note for note in notes if note[0] != units_line]
    n_above = max(header_line, units_line)
    lines = itertools.islice(enumerate(read_lines(path), 1), n_above, None)
    return Sheet(headings, units, notes, rows_of(lines, separator, headings, notes), separator, n_above)


def _cells_of_header(cells: list[str], separator: str) -> list[str]:
    if separator == " ":  # "time (s)" is one heading.
        cells = re.split(r" (?![(\[])", " ".join(cells).lstrip("#% "))
    headings = [cell.strip() for cell in (cells[0].lstrip("#% "), *cells[1:])]
    return headings[: max((index + 1 for index, heading in enumerate(headings) if heading), default=0)]


def _count_positions(headings: list[str], joints: Collection[str]) -> int:
    return len({column.joint for column in joint_columns(headings, joints) if column.order == 0})


def _find_header(
    sample: list[str], joints: Collection[str], count_known: CountKnown | None
) -> tuple[str, Row]:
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
            n_known = (count_known or _count_positions)(headings, joints)
            score = n_known + any(time_columns(headings)) + any(map(NUMBERED_HEADER.match, headings))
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


def _find_units(rows: list[Row], header_line: int, width: int) -> Row | None:
    """A row of units beside the header. A title or a comment is one only if it holds nothing else."""
    for line, cells in rows:
        first = UNITS_LABEL.sub("", cells[0])
        is_remark = line < header_line or COMMENT.match(cells[0])
        is_mark_alone = is_remark and not first and len(cells) > width
        unit_cells = cells[1:] if is_mark_alone else [first, *cells[1:]]
        fitted = fit_to_width([cell.strip() for cell in unit_cells], width)
        if fitted is None or count_numbers(fitted):
            continue
        known = [bool(parse_unit(cell)) for cell in fitted if cell not in NO_UNIT]
        if (any(known) and all(known)) if is_remark else (any(known) or not known):
            return line, fitted
    return None


def rows_of(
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
                    "mend it, or begin it with '# ' if it is not data"
                )
            if fitted != headings:
                yield line, fitted
