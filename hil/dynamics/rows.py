"""Checks the rows that a caller gives, and finds the velocities and accelerations along them."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hil.dynamics.model import LARGEST_VALUE, LONGEST_GAP_S
from hil.dynamics.robot import Robot

Floats = NDArray[np.float64]

# Differences are taken over at least this long to either side, or they would be mostly the encoder's noise.
VELOCITY_SPAN_S = 0.005
ACCELERATION_SPAN_S = 0.015


class Rows(NamedTuple):
    times_s: Floats
    positions: Floats
    velocities: Floats | None
    accelerations: Floats | None


def as_floats(name: str, values: ArrayLike) -> Floats:
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "fiuO":
            raise TypeError
        return np.asarray(array, dtype=float, order="C")
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be an array of real numbers") from None


def check_table(robot: Robot, name: str, values: ArrayLike, n_rows: int) -> Floats:
    table, shape = as_floats(name, values), (n_rows, len(robot.joints))
    if table.shape != shape:
        raise ValueError(
            f"{name} must have a row for each time and a column for each joint, {shape}, not {table.shape}"
        )
    if not (table.min(initial=0) >= -LARGEST_VALUE and table.max(initial=0) <= LARGEST_VALUE):
        row, joint = np.argwhere(~(np.abs(table) <= LARGEST_VALUE))[0]
        raise ValueError(
            f"{name}: row {row} of {robot.joints[joint].name} is {table[row, joint]:g}, and must be a number "
            f"within ±{LARGEST_VALUE:g}"
        )
    return table


def _check_times(values: ArrayLike) -> Floats:
    times_s = as_floats("times_s", values)
    if times_s.ndim != 1:
        raise ValueError(f"times_s must have one time for each row, not the shape {times_s.shape}")
    if len(bad := np.flatnonzero(~np.isfinite(times_s))):
        raise ValueError(f"times_s: row {bad[0]} is {times_s[bad[0]]}")
    steps = np.diff(times_s)
    if len(bad := np.flatnonzero(steps < 0)):
        raise ValueError(
            f"times_s goes back at row {bad[0] + 1}, from {times_s[bad[0]]} to {times_s[bad[0] + 1]}; "
            "sort the rows, or give each recording in a call of its own"
        )
    if len(steps) > 1 and not steps.any():
        raise ValueError("times_s does not advance")
    if len(steps) > 1 and (usual_s := np.median(steps[steps > 0])) > LONGEST_GAP_S:
        raise ValueError(
            f"times_s: the rows are {usual_s:g} s apart, and must be within {LONGEST_GAP_S} s; are they in seconds?"
        )
    return times_s


def _check_units(robot: Robot, positions: Floats) -> None:
    """No wrong zero puts a hinge a whole turn beyond its limits, or a slide 6 m."""
    for joint, column in zip(robot.joints, positions.T, strict=True):
        if joint.limits and len(column):
            low, high = joint.limits
            beyond = np.flatnonzero((column < low - 2 * np.pi) | (column > high + 2 * np.pi))
            if len(beyond):
                raise ValueError(
                    f"positions: row {beyond[0]} of {joint.name} is {column[beyond[0]]:g}, and its limits are "
                    f"{low:g} to {high:g}; are they in {'metres' if joint.is_slide else 'radians'}?"
                )


def check_rows(
    robot: Robot,
    times_s: ArrayLike,
    positions: ArrayLike,
    velocities: ArrayLike | None,
    accelerations: ArrayLike | None,
) -> Rows:
    times = _check_times(times_s)
    rows = Rows(
        times,
        check_table(robot, "positions", positions, len(times)),
        None if velocities is None else check_table(robot, "velocities", velocities, len(times)),
        None if accelerations is None else check_table(robot, "accelerations", accelerations, len(times)),
    )
    _check_units(robot, rows.positions)
    return rows


def stretches(times_s: Floats) -> list[slice]:
    """The runs of rows between gaps."""
    edges = [0, *np.flatnonzero(np.diff(times_s) > LONGEST_GAP_S) + 1, len(times_s)]
    return [slice(start, end) for start, end in pairwise(edges) if end > start]


def _slopes(times_s: Floats, values: Floats, span_s: float) -> Floats:
    """Centred differences, which become one-sided at the ends."""
    if times_s[-1] == times_s[0]:
        return np.zeros_like(values)
    early, late = np.maximum(times_s - span_s, times_s[0]), np.minimum(times_s + span_s, times_s[-1])
    slopes = np.empty_like(values)
    for j, column in enumerate(values.T):
        slopes[:, j] = (np.interp(late, times_s, column) - np.interp(early, times_s, column)) / (late - early)
    return slopes


def derivatives(rows: Rows, stretch: slice) -> tuple[Floats, Floats]:
    """The velocities and accelerations of one stretch: those that were given, and differences for the others."""
    times_s = rows.times_s[stretch] - rows.times_s[stretch.start]
    if rows.velocities is None:
        velocities = _slopes(times_s, np.unwrap(rows.positions[stretch], axis=0), VELOCITY_SPAN_S)
    else:
        velocities = rows.velocities[stretch]
    if rows.accelerations is None:
        return velocities, _slopes(times_s, velocities, ACCELERATION_SPAN_S)
    return velocities, rows.accelerations[stretch]
