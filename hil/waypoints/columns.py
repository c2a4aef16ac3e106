"""Which columns hold each joint's motion."""

import re
from collections.abc import Collection

from hil.tables.headings import JointColumn, joint_columns
from hil.tables.units import parse_unit

_NUMBERED = re.compile(r"(.*(q|positions?)[._\[]?)?[01]\]?")


def choose_columns(headings: list[str], joints: Collection[str]) -> list[JointColumn]:
    """Every joint's position, in order, and then the derivatives that belong to those."""
    found = list(joint_columns(headings, joints))
    positions = [_position(joint, found, headings) for joint in joints]
    if len({column.source for column in positions if not column.is_bare}) > 1:
        raise ValueError(
            f"its columns {_listed(positions)} are of different kinds; name those to be played after the joints alone"
        )
    sources = {column.joint: column.source for column in positions}
    derivatives = [column for column in found if column.order and column.source == sources[column.joint]]
    for column in derivatives:
        same = [each for each in derivatives if (each.joint, each.order) == (column.joint, column.order)]
        if len(same) > 1:
            raise ValueError(f"its columns {_listed(same)} say the same thing; keep one")
    return positions + derivatives


def _position(joint: str, found: list[JointColumn], headings: list[str]) -> JointColumn:
    columns = [column for column in found if (column.joint, column.order) == (joint, 0)]
    columns = [column for column in columns if not column.unit or parse_unit(column.unit)] or columns
    columns = [column for column in columns if column.is_bare] or columns
    if len(columns) == 1:
        return columns[0]
    if columns:
        is_export = headings[0] == "time_s" and f"position_desired.{joint}" in headings
        cure = (
            "export it with --signals position_desired" if is_export else f"keep one, or rename it to {joint}"
        )
        raise ValueError(
            f"it has {len(columns)} columns for the position of {joint}: {_listed(columns)}; {cure}"
        )
    message = f"it needs one column named {joint} and has 0; its columns are {', '.join(headings[:40])}"
    if not found and any(map(_NUMBERED.fullmatch, headings)):
        message += (
            ". They number the joints, and their order is never guessed: rename the columns to be played "
            "(desired or actual, if it has both) after the rig's joints"
        )
    raise ValueError(message)


def _listed(columns: list[JointColumn]) -> str:
    return ", ".join(repr(column.heading) for column in columns)
