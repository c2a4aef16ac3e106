"""Turns a file's efforts into N·m or N, and refuses those that are missing or may be motor currents."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from hil.core.axes import TORQUE_UNITS
from hil.recordings.channels import Channel, Quantity
from hil.recordings.choice import UR_JOINTS, Family
from hil.recordings.effort_units import EffortUnit, parse_effort_unit
from hil.recordings.source import listed
from hil.tables.sheet import Sheet
from hil.tables.units import NO_UNIT

Array = NDArray[np.float64]

CURE = "give each joint's torque per unit with --torque-scale"
# In published recordings a UR10e draws up to 20 A. In N·m, an arm of that size passes this by its own weight.
LARGEST_UR_CURRENT_A = 30.0
SMALLEST_MOTION = 0.01  # In rad or m: far above an encoder's noise.
# In a title, "A" and "N" could be anything.
_UNIT_IN_TEXT = re.compile(
    r"(?<![^\W_])(m?N[·.*-]?[cm]?m|kN[·.*-]?m|mA|amps|amperes|(?<=in )A)\b", re.IGNORECASE
)


def effort_sizes(
    efforts: Family, sheet: Sheet, units: Mapping[str, str], scales: Sequence[float] | None, notes: list[str]
) -> Array:
    """What each column is multiplied by. The scales apply after a stated unit: to amperes, not to milliamperes."""
    sizes = []
    for channel in efforts:
        base = units[str(channel.joint)]
        text, unit = _stated_unit(channel, sheet, base)
        if scales is None and (channel.quantity == Quantity.CURRENT or not unit.base):
            kind = "a motor current" if channel.quantity == Quantity.CURRENT else f"in {text!r}"
            raise ValueError(f"column {channel.heading!r} is {kind}, and not in {TORQUE_UNITS[base]}; {CURE}")
        if scales is None and unit.base != base:
            raise ValueError(
                f"column {channel.heading!r} is in {text!r}, but the effort of {channel.joint} is in {TORQUE_UNITS[base]}"
            )
        sizes.append(unit.size)
    if scales is None:
        return np.array(sizes)
    factors = ", ".join(f"{scale:g}" for scale in scales)
    notes.append(f"The torques are the columns like {efforts[0].heading!r}, times {factors}.")
    return np.multiply(sizes, scales, dtype=np.float64)


def _texts(channel: Channel, sheet: Sheet) -> set[str]:
    return {channel.unit, sheet.units[1][channel.index] if sheet.units else ""} - NO_UNIT


def _stated_unit(channel: Channel, sheet: Sheet, base: str) -> tuple[str, EffortUnit]:
    """An unknown unit is one whose size only the user knows."""
    found = {parse_effort_unit(text) or EffortUnit("", 1.0): text for text in _texts(channel, sheet)}
    if len(found) > 1:
        raise ValueError(
            f"column {channel.heading!r} has another unit in the row of units; delete the wrong one"
        )
    if found:
        unit, text = found.popitem()
        return text, unit
    for line, note in sheet.notes:
        for match in _UNIT_IN_TEXT.finditer(note):
            is_unit = match[0] != "a" and not note[: match.start()].rstrip()[-1:].isdecimal()
            mentioned = parse_effort_unit(match[0]) if is_unit else None
            is_as_assumed = EffortUnit("" if channel.quantity == Quantity.CURRENT else "rad", 1.0)
            if mentioned and mentioned not in (is_as_assumed, EffortUnit("rad", 1.0)):
                raise ValueError(
                    f"line {line} mentions {match[0]!r}, which may or may not be the unit of column "
                    f"{channel.heading!r}; give the unit in its heading, as in '{channel.heading} ({match[0]})'"
                )
    return "", EffortUnit(base, 1.0)


def check_not_zero(torques: Array, positions: Array, joints: list[str], notes: list[str]) -> None:
    """A driver that measures no effort often fills in zeros."""
    is_zero = ~torques.any(axis=0)
    names = listed([joints[n] for n in np.flatnonzero(is_zero).tolist()])
    if is_zero.all() or (np.ptp(positions[:, is_zero], axis=0) > SMALLEST_MOTION).any():
        raise ValueError(
            f"the effort of {names} is zero in every row, so it was not measured; "
            "record from a driver that reports efforts or motor currents"
        )
    if is_zero.any():
        notes.append(f"The effort of {names}, at rest throughout, is zero in every row.")


def check_not_ur_currents(torques: Array, efforts: Family, sheet: Sheet, notes: list[str]) -> None:
    """Universal Robots' ROS drivers put amperes in JointState's effort, and its simulators put N·m there."""
    arm = [n for n, each in enumerate(efforts) if str(each.joint).endswith(UR_JOINTS)]
    has_shoulder = any(str(efforts[n].joint).endswith(UR_JOINTS[1]) for n in arm)
    has_wrist = any(str(efforts[n].joint).endswith(UR_JOINTS[3:]) for n in arm)
    if not (has_shoulder and has_wrist) or not efforts[0].word.startswith("eff") or _texts(efforts[0], sheet):
        return
    if (largest := max(max(torques[:, n].max(), -torques[:, n].min()) for n in arm)) <= LARGEST_UR_CURRENT_A:
        raise ValueError(
            f"its joints are a Universal Robots arm's, whose ROS driver reports motor currents as efforts, and the "
            f"largest, {largest:.3g}, may be amperes; {CURE}, or 1 for each if they are N·m"
        )
    notes.append(
        f"The efforts reach {largest:.3g}, too much for a UR's motor currents, so they are taken as N·m."
    )
