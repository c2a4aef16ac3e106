"""ROS messages as CSV, which number their columns and give the joints' names as data."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import replace

from hil.tables.delimited import Row
from hil.tables.headings import with_stamp_units
from hil.tables.sheet import Sheet

_INDEX = r"[._\[]?(?P<joint>\d+)\]?"
_NAME = re.compile(rf"(?P<prefix>(.*[./])?)(joint_names|name){_INDEX}")
_VALUE = re.compile(rf"(?P<field>.*?(positions?|velocity|velocities|accelerations)){_INDEX}")
_POINT = re.compile(r"(?P<prefix>field\.(.*\.)?)points(?P<point>\d+)\.(?P<field>.*)")


def name_columns(sheet: Sheet) -> Sheet:
    """Put the joints' names into the headings. Any other sheet is returned as it is."""
    if any(map(_POINT.fullmatch, sheet.headings)):
        sheet = _unfold_points(sheet)
    headings = with_stamp_units(sheet.headings)
    labels = {index: match for index, heading in enumerate(headings) if (match := _NAME.fullmatch(heading))}
    if not labels or (first := next(sheet.rows, None)) is None:
        return replace(sheet, headings=headings)
    for index, heading in enumerate(headings):
        if value := _VALUE.fullmatch(heading):
            for column, label in labels.items():
                if label["joint"] == value["joint"] and heading.startswith(label["prefix"]):
                    headings[index] = f"{value['field']}/{first[1][column].strip()}"
    return replace(sheet, headings=headings, rows=_same_names(first, sheet.rows, list(labels)))


def _same_names(first: Row, rows: Iterator[Row], columns: list[int]) -> Iterator[Row]:
    names = [first[1][column] for column in columns]
    for line, cells in itertools.chain([first], rows):
        if (others := [cells[column] for column in columns]) != names:
            raise ValueError(
                f"line {line} names the joints {', '.join(others)}, and line {first[0]} names {', '.join(names)}; "
                "keep the messages of one publisher"
            )
        yield line, cells


def _unfold_points(sheet: Sheet) -> Sheet:
    """A JointTrajectory is one line. Give each of its points a row."""
    messages = list(itertools.islice(sheet.rows, 2))
    matches = [
        (match, index) for index, each in enumerate(sheet.headings) if (match := _POINT.fullmatch(each))
    ]
    prefixes = {match["prefix"] for match, _ in matches}
    if len(messages) != 1 or len(prefixes) != 1:
        raise ValueError("it must hold exactly one JointTrajectory; save one with rostopic echo -p -n 1")
    (line, cells), prefix = messages[0], prefixes.pop()
    names = {
        heading.removeprefix(prefix): cell
        for heading, cell in zip(sheet.headings, cells, strict=True)
        if heading.startswith(f"{prefix}joint_names")
    }
    points: dict[str, dict[str, str]] = {}
    for match, index in matches:
        points.setdefault(match["point"], dict(names))[match["field"]] = cells[index]
    fields = list(dict.fromkeys(field for point in points.values() for field in point))
    rows = ((line, [point.get(field, "") for field in fields]) for point in points.values())
    return replace(sheet, headings=with_stamp_units(fields, is_rostopic=True), rows=rows)
