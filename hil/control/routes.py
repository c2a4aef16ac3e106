"""Keeps a script's moves from running the robot into itself or the floor.

The script has chosen its goals, so a move is changed or refused only where shapes would overlap.
"""

from contextlib import suppress
from itertools import pairwise

import numpy as np

from hil.core.axes import Array, Axes
from hil.description.clearance import Clearance

SPARE_RANGE = 0.05  # A detour leaves this much at each end of a joint's range, for the tracking error.
CURE = "If the model or the rig's floor_m is wrong there, pass keep_clear=False"


def detour_bounds(axes: Axes) -> tuple[Array, Array]:
    spare = SPARE_RANGE * axes.spans
    return axes.limits["position_low"] + spare, axes.limits["position_high"] - spare


def route(clearance: Clearance, axes: Axes, start: Array, goal: Array) -> list[Array]:
    """The poses to pass between two others. Shapes that were only guessed are gone round, but refuse nothing."""
    if np.any((goal < axes.limits["position_low"]) | (goal > axes.limits["position_high"])):
        return []  # The limits have a better message.
    line = clearance.line(start, goal)
    if clearance.first_overlap(line, start) is None:
        return []
    if clearance.first_overlap(goal[None], start) is None:
        with suppress(ValueError):
            return clearance.detour(start, goal, detour_bounds(axes))
    if overlap := clearance.first_overlap(goal[None], start, with_rods=False):
        raise ValueError(f"in that pose, {overlap}. {CURE} to move_to")
    if overlap := clearance.first_overlap(line, start, with_rods=False):
        raise ValueError(f"on the way there, {overlap}, and no way round was found. {CURE} to move_to")
    return []


def check_path(clearance: Clearance, path: Array) -> None:
    poses = np.concatenate([clearance.line(*ends) for ends in pairwise(path)])
    if overlap := clearance.first_overlap(poses, path[0]):
        raise ValueError(f"on the hand's straight way there, {overlap}. {CURE}")


def last_apart(clearance: Clearance, start: Array, goal: Array, origin: Array) -> Array:
    """How far a live target in the joints may go. What overlapped at `origin`, where the targets began, may stay so."""
    line = clearance.line(start, goal)
    if clearance.first_overlap(line[1:], origin, with_rods=False) is None:
        return goal
    overlapping = (clearance.first_overlap(pose[None], origin, with_rods=False) for pose in line[1:])
    return np.asarray(next(last for last, overlap in zip(line, overlapping, strict=False) if overlap))


def last_clear(clearance: Clearance, start: Array, goal: Array) -> Array:
    """How far a hand's target may go. It is followed less closely than a plan, so it keeps the margin if it has it."""
    line = clearance.line(start, goal)
    has_margin = clearance.first_conflict(line[:1]) is None
    for last, pose in pairwise(line):
        if (
            clearance.first_conflict(pose[None]) if has_margin else clearance.first_overlap(pose[None], start)
        ) is not None:
            return np.asarray(last)
    return goal
