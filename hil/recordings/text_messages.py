"""Delimited text whose rows name their joints: rostopic's, ros2 topic echo's, and tables with a column of names.

rostopic prints the header of the first message that it hears, so the rows of another publisher do not fit it.
Such rows, and those of ros2 topic echo, which has no header, are told apart by where the names end.
"""

import itertools
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hil.recordings.channels import quantity_of, split_unit
from hil.recordings.messages import FIELDS, Layout, Messages
from hil.recordings.source import cut_off_note
from hil.recordings.text_columns import NO_NUMBER, Lines, chunks_of, parse_numbers
from hil.recordings.times import clock_columns
from hil.tables.arrays import ArrayFile
from hil.tables.cells import CellReader
from hil.tables.cut_off import WholeLines
from hil.tables.delimited import NUMBER, SAMPLE_LINES, count_numbers, read_lines, split_rows
from hil.tables.headings import with_stamp_units
from hil.tables.sheet import COMMENT, Sheet
from hil.tables.text import SUMMARIES
from hil.tables.units import NO_UNIT

CHUNK_LINES = 2000
ROS2_HEADINGS = ["header.stamp.sec", "header.stamp.nanosec", "header.frame_id", "name"]
_ROS2_ROW = re.compile(r"\d+,\d{1,9},[^,]*,[a-zA-Z_/][^,]*,")
_INDEXED = re.compile(r"(?P<stem>.*?)[._\[]?(?P<number>\d+)\]?")
_NAMES = re.compile(r"(?P<prefix>(.*[./])?)(joint[_ ]?names?|names?|joint)", re.IGNORECASE)
_LIST_ITEM = re.compile(r"[^\s\[\](),'\"]+")
_PLAIN_NAMES = re.compile(r"(?:(?!(?:nan|inf),)[a-zA-Z_/][^,\"]*,)+")


@dataclass(frozen=True)
class MessageTable:
    sheet: Sheet
    clocks: list[int]
    names: list[int]
    fields: list[list[int]]  # the columns of each of the FIELDS
    units: list[str]  # of each of the FIELDS

    @property
    def is_echo(self) -> bool:
        """Whether the names and the arrays end the row, as a message has them."""
        columns = self.names + [index for field in self.fields for index in field]
        in_order = columns == list(range(columns[0], len(self.sheet.headings)))
        return in_order and (self.is_ros2 or self.sheet.headings[columns[0]].casefold() == "field.name0")

    @property
    def is_ros2(self) -> bool:
        return self.sheet.headings == ROS2_HEADINGS


class _Message(NamedTuple):
    layout: Layout
    times: list[str]
    values: list[float]


def find_ros2_echo(path: Path) -> MessageTable | None:
    """Only warnings may come before the first message."""
    for line, text in enumerate(itertools.islice(read_lines(path), SAMPLE_LINES)):
        if _ROS2_ROW.match(text):
            sheet = Sheet(ROS2_HEADINGS, None, [], iter(()), ",", line)
            return MessageTable(sheet, [0, 1], [3], [[], [], []], ["", "", ""])
        if text.count(",") > 2:
            break
    return None


def find_messages(path: Path, sheet: Sheet, topic: str | None) -> MessageTable | None:
    groups: dict[str, list[tuple[int, int, str]]] = {}
    for index, heading in enumerate(sheet.headings):
        for name, unit in split_unit(heading)[:1]:
            stem, number = match.groups() if (match := _INDEXED.fullmatch(name)) else (name, "0")
            in_row = sheet.units[1][index] if sheet.units and sheet.units[1][index] not in NO_UNIT else ""
            groups.setdefault(stem, []).append((int(number), index, unit or in_row))
    below = list(itertools.islice(read_lines(path), sheet.n_lines_above, sheet.n_lines_above + SAMPLE_LINES))
    sample = [cells for _, cells in split_rows(below, sheet.separator) if any(map(NUMBER.fullmatch, cells))]
    tables = []
    for match in filter(None, map(_NAMES.fullmatch, groups)):
        names, prefix = [index for _, index, _ in sorted(groups[match[0]])], match["prefix"]
        stems = {
            str(quantity_of(stem)): stem
            for stem in groups
            if stem.startswith(prefix) and stem.removeprefix(prefix).isalpha()
        }
        fields = [sorted(groups.get(stems.get(field, ""), [])) if field in stems else [] for field in FIELDS]
        has_names = any(_is_name(cells[n]) for cells in sample for n in names if n < len(cells))
        if (
            fields[0]
            and has_names
            and (topic is None or prefix.strip("/") in (topic.strip("/"), "field.", ""))
        ):
            units = [{unit for *_, unit in field} or {""} for field in fields]
            if any(len(each) > 1 for each in units):
                raise ValueError(
                    "the columns of one quantity differ in their units, though the rows name the joints"
                )
            clocks = [
                each.index
                for clock in clock_columns(with_stamp_units(sheet.headings), [prefix])
                for each in clock
            ]
            columns = [[index for _, index, _ in field] for field in fields]
            tables.append(MessageTable(sheet, clocks, names, columns, [each.pop() for each in units]))
    if len(tables) > 1:
        found = ", ".join(sheet.headings[table.names[0]] for table in tables)
        raise ValueError(f"it names joints in several columns, {found}; choose a topic with --topic")
    return tables[0] if tables else None


def read_messages(path: Path, table: MessageTable, n_chunks: int | None = None) -> ArrayFile:
    sheet = table.sheet
    headings = with_stamp_units(sheet.headings)
    stated = [
        f" ({sheet.units[1][n]})" if sheet.units and sheet.units[1][n] not in NO_UNIT else ""
        for n in table.clocks
    ]
    # Without its topic, PlotJuggler's /joint_states/header/stamp is found beside the arrays.
    clocks = [re.sub(r"^/.*?(/header)+/", "header/", headings[n]).replace("/", ".") for n in table.clocks]
    messages = Messages([heading + unit for heading, unit in zip(clocks, stated, strict=True)])
    lines, reader = WholeLines(path, sheet.separator, sheet.n_lines_above + 1), CellReader(sheet.separator)
    layout_of = _echo_layouts(table)
    for chunk in itertools.islice(chunks_of(lines, CHUNK_LINES), n_chunks):
        if not (table.is_echo and sheet.separator == "," and _add_plain(messages, chunk, table, layout_of)):
            found = list(_parse_rows(chunk, table, reader, layout_of))
            messages.add(
                np.array([messages.code(each.layout) for each in found], np.int32),
                np.array([each.times for each in found], np.longdouble).reshape(len(found), len(clocks)),
                np.array([value for each in found for value in each.values], float),
            )
    reader.check_decimal_mark()
    file = messages.as_arrays(table.units)
    file.notes += cut_off_note(lines.cut_off_line)
    return file


def _is_name(cell: str) -> bool:
    return not (NUMBER.fullmatch(cell.strip()) or NO_NUMBER.fullmatch(cell))


LayoutOf = Callable[[tuple[str, ...], list[str]], Layout | None]


def _echo_layouts(table: MessageTable) -> LayoutOf:
    """Which arrays a row has, from its names and the cells after them. None if these do not add up."""
    in_header = tuple(map(bool, table.fields))

    def of_ros2(names: tuple[str, ...], cells: list[str]) -> Layout | None:
        has, at = [], 0
        for _ in FIELDS:  # An empty array leaves one empty cell.
            has.append(at < len(cells) and bool(cells[at].strip()))
            at += len(names) if has[-1] else 1
        is_whole = sum(bool(cell.strip()) for cell in cells) == len(names) * sum(has) and at == len(cells)
        return Layout(names, tuple(has)) if is_whole else None

    def of_rostopic(names: tuple[str, ...], cells: list[str]) -> Layout | None:
        n_arrays, n_left = divmod(len(cells), len(names) or 1)
        if n_left or n_arrays > len(FIELDS) * bool(names):
            return None
        # An empty array leaves no trace. Only the header tells position and effort from position and velocity.
        is_as_header = (len(names), n_arrays) == (len(table.names), sum(in_header))
        return Layout(names, in_header if is_as_header else tuple(n < n_arrays for n in range(len(FIELDS))))

    return of_ros2 if table.is_ros2 else of_rostopic


def _add_plain(messages: Messages, chunk: Lines, table: MessageTable, layout_of: LayoutOf) -> bool:
    """The quick way, for lines just as ROS printed them. Returns whether all were."""
    n_leading = table.names[0]
    known: dict[tuple[str, int, bool, bool, bool], int] = {}
    codes, leads, numbers, names = [], [], [], "\n"
    for _, text in chunk:
        lead = text.rstrip("\n").split(",", n_leading)
        rest = lead.pop()
        if not (rest.startswith(names) and rest[len(names) : len(names) + 1] in "-0123456789"):
            if not (match := _PLAIN_NAMES.match(rest)):
                return False
            names = match[0]
        values = rest[len(names) :]
        key = (names, values.count(","), values.startswith(","), ",," in values, values.endswith(","))
        if any(key[2:]) and not table.is_ros2:
            return False
        if key not in known:
            if (layout := layout_of(tuple(names[:-1].split(",")), values.split(","))) is None or not any(
                layout.has
            ):
                return False
            known[key] = messages.code(layout)
        codes.append(known[key])
        leads += lead
        numbers.append(values.replace(",,", ",").strip(","))
    with suppress(ValueError, TypeError, OverflowError):
        times = [parse_numbers(",".join(leads[index::n_leading])) for index in table.clocks]
        matrix = np.array(times, np.longdouble).reshape(len(times), len(codes)).T
        flat = np.array(parse_numbers(",".join(numbers)), float)
        messages.add(np.array(codes, np.int32), matrix, flat)
        return True
    return False


def _parse_rows(
    chunk: Lines, table: MessageTable, reader: CellReader, layout_of: LayoutOf
) -> Iterator[_Message]:
    sheet = table.sheet
    for line, cells in split_rows([text for _, text in chunk], sheet.separator, chunk[0][0]):
        # Warnings of lost messages and repeated headers hold no number.
        if COMMENT.match(cells[0]) or cells[0].strip().lower() in SUMMARIES or not count_numbers(cells):
            continue
        layout, texts = _by_names(cells, table, layout_of) if table.is_echo else _by_header(cells, table)
        if layout is None:
            raise ValueError(
                f"line {line} does not have one number of each kind for each joint that it names"
            )
        times = [
            "nan" if NO_NUMBER.fullmatch(cells[n]) else str(reader.instant(sheet.headings[n], line, cells[n]))
            for n in table.clocks
        ]
        values = np.full(len(texts), np.nan)
        given = [n for n, text in enumerate(texts) if not NO_NUMBER.fullmatch(text)]
        values[given] = reader.numbers(", ".join(FIELDS), [line] * len(given), [texts[n] for n in given])
        yield _Message(layout, times, values.tolist())


def _by_names(cells: list[str], table: MessageTable, layout_of: LayoutOf) -> tuple[Layout | None, list[str]]:
    """The arrays begin where the names end."""
    texts = [cell.strip() for cell in cells[table.names[0] :]]
    names = tuple(itertools.takewhile(_is_name, texts))
    if table.is_ros2:
        texts = texts[len(names) :]
        return layout_of(names, texts), list(filter(None, texts))
    texts = _without_padding(texts[len(names) :])
    return layout_of(names, texts), texts


def _without_padding(cells: list[str]) -> list[str]:
    """A spreadsheet makes all its rows equally long."""
    return cells[: max((n + 1 for n, cell in enumerate(cells) if cell), default=0)]


def _by_header(cells: list[str], table: MessageTable) -> tuple[Layout | None, list[str]]:
    """A cell may hold a whole list, as Python prints it."""
    if len(cells) < len(table.sheet.headings):
        return None, []

    has_lists = cells[table.names[0]].lstrip().startswith(("[", "("))

    def items(columns: list[int]) -> list[str]:
        texts = [cells[index].strip() for index in columns]
        return _LIST_ITEM.findall(texts[0]) if has_lists and len(texts) == 1 else texts

    names = tuple(filter(None, items(table.names)))
    fields = [items(columns) for columns in table.fields]
    has = tuple(any(field) and bool(names) for field in fields)
    given = list(itertools.compress(fields, has))
    if any(len(field) < len(names) or any(field[len(names) :]) for field in given):
        return None, []
    return Layout(names, has), [text for field in given for text in field[: len(names)]]
