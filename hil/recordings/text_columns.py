"""Delimited text with a column for each signal."""

import itertools
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json

from hil.recordings.channels import joints_in, named_channels, numbered_channels
from hil.recordings.source import Columns, Source, cut_off_note
from hil.tables.cells import CellReader
from hil.tables.cut_off import WholeLines
from hil.tables.headings import with_stamp_units
from hil.tables.sheet import Sheet, read_sheet, rows_of
from hil.tables.table import check_size
from hil.tables.text import SUMMARIES

Lines = list[tuple[int, str]]

CHUNK_CELLS = 30_000  # One odd cell sends its whole chunk to the slow parser.
NO_NUMBER = re.compile(r"\s*([-+]?(nan|inf|infinity|1e999)|n/?a|#n/a|null|none)?\s*", re.IGNORECASE)


def open_sheet(path: Path, joints: Collection[str]) -> Sheet:
    return read_sheet(path, joints or ["joint1", "joint2"], _count_channels)


def _count_channels(headings: list[str], joints: Collection[str]) -> int:
    known = {each.index for each in (*named_channels(headings, joints), *numbered_channels(headings))}
    return len(known) + len(joints_in(headings) or ())


def source_of_sheet(path: Path, sheet: Sheet) -> Source:
    notes: list[str] = []

    def read(clocks: list[int], others: list[int]) -> Columns:
        kinds = dict.fromkeys(clocks, np.longdouble) | dict.fromkeys(others, np.float64)
        stores = {index: bytearray() for index in kinds}  # These grow without a copy.
        lines, reader = (
            WholeLines(path, sheet.separator, sheet.n_lines_above + 1),
            CellReader(sheet.separator),
        )
        for number, chunk in enumerate(chunks_of(lines, CHUNK_CELLS // len(sheet.headings) + 1)):
            check_size(chunk[-1][0] * len(kinds))
            # The first chunk shows the reader which decimal mark the file has.
            columns = _parse_plain(chunk, sheet, kinds) if number else None
            for index, values in (columns or _parse_cells(chunk, sheet, clocks, others, reader)).items():
                stores[index] += values.tobytes()
        reader.check_decimal_mark()
        notes.extend(cut_off_note(lines.cut_off_line))
        return {index: np.frombuffer(store, kinds[index]) for index, store in stores.items()}

    return Source(replace(sheet, headings=with_stamp_units(sheet.headings)), read, notes=notes)


def chunks_of(whole_lines: WholeLines, n_lines: int) -> Iterator[Lines]:
    """None ends inside a quoted cell of fewer lines than a chunk."""
    lines = iter(whole_lines)
    while chunk := list(itertools.islice(lines, n_lines)):
        n_quotes = "".join([text for _, text in chunk]).count('"')
        while n_quotes % 2 and len(chunk) < 2 * n_lines and (line := next(lines, None)):
            chunk.append(line)
            n_quotes += line[1].count('"')
        yield chunk


def parse_numbers(text: str) -> list[Any]:
    """Numbers between commas. JSON's parser is more than twice as fast as NumPy's, and keeps integers whole."""
    if any(letter in text for letter in "ul[{"):  # of true, false and null, and of nested values
        raise ValueError("not only numbers")
    numbers: list[Any] = from_json(f"[{text.replace('nan', 'NaN')}]")
    return numbers


def _parse_plain(chunk: Lines, sheet: Sheet, kinds: dict[int, Any]) -> Columns | None:
    """Where every line is a whole row, with plain numbers or nothing in the columns in use."""
    separator, width = sheet.separator, len(sheet.headings)
    lines = [text for _, text in chunk if text != "\n"]
    if separator == " ":
        lines = [" ".join(line.split()) + "\n" for line in lines]
    text = "".join(lines).removesuffix("\n")
    if any(mark in text for mark in '"#%') or "//" in text or (separator != "," and "," in text):
        return None
    if {line.count(separator) for line in lines} != {width - 1}:
        return None
    text = text.replace("\n", ",").replace(separator, ",")
    # Of a wide table NumPy converts only the columns in use, and it passes over words in the others.
    if 2 * len(kinds) > width:
        with suppress(ValueError, TypeError, OverflowError):
            cells = parse_numbers(text)
            return {index: np.array(cells[index::width], kind) for index, kind in kinds.items()}
    gap, filled = separator * 2, f"{separator}nan{separator}"
    lines = [f"{line.rstrip(chr(10))}{separator}".replace(gap, filled).replace(gap, filled) for line in lines]
    fields = [(str(index), kind) for index, kind in kinds.items()]
    with suppress(ValueError):
        if not any(line.partition(separator)[0].lower() in SUMMARIES for line in lines):
            table = np.loadtxt(
                lines, fields, comments=None, delimiter=separator, usecols=list(kinds), ndmin=1
            )
            return {index: table[str(index)] for index in kinds}
    return None


def _parse_cells(
    chunk: Lines, sheet: Sheet, clocks: list[int], others: list[int], reader: CellReader
) -> Columns:
    rows = [
        (line, cells)
        for line, cells in rows_of(iter(chunk), sheet.separator, sheet.headings, sheet.notes)
        if cells[0].strip().lower() not in SUMMARIES and not (sheet.units and cells == sheet.units[1])
    ]
    columns: dict[int, NDArray[Any]] = {}
    for index in clocks + others:
        heading = sheet.headings[index]
        given = [row for row, (_, cells) in enumerate(rows) if not NO_NUMBER.fullmatch(cells[index])]
        lines, texts = [rows[row][0] for row in given], [rows[row][1][index] for row in given]
        if index in clocks:
            columns[index] = np.full(len(rows), np.nan, np.longdouble)
            columns[index][given] = [
                str(reader.instant(heading, *each)) for each in zip(lines, texts, strict=True)
            ]
        else:
            columns[index] = np.full(len(rows), np.nan)
            columns[index][given] = reader.numbers(heading, lines, texts)
    return columns
