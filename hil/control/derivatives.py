"""Velocities and accelerations for waypoints that lack them, such that the motion stays between them."""

import numpy as np
import scipy
from numpy.typing import NDArray

from hil.control.quintic import Array

SAMPLED_STEP_S = 0.11  # From 10 Hz up, waypoints are samples of a curve. Further apart, they are poses.
# How far along a segment its third control point may lie. With more, the speed could reverse midway.
REACH = 0.8


def estimate(
    times_s: Array, given: Array, limits: NDArray[np.void], ends: tuple[Array | None, Array | None]
) -> Array:
    """Fill in the NaNs of these states. `ends` are the first and last velocities, where they are fixed.

    A cubic spline proposes them, which is accurate on smooth motion. They are then cut back until every
    quintic's control points, and so the whole quintic, lie between its two waypoints.
    """
    positions = given[:, 0]
    conditions = tuple("not-a-knot" if velocity is None else (1, velocity) for velocity in ends)
    spline = scipy.interpolate.CubicSpline(times_s, positions, bc_type=conditions)
    velocities, accelerations = spline(times_s, 1), spline(times_s, 2)

    steps_s, rises = np.diff(times_s)[:, None], np.diff(positions, axis=0)
    below, above = _room_to_turn(steps_s, rises)
    below = np.minimum(
        below, np.maximum(np.minimum(positions[:-1], positions[1:]) - limits["position_low"], 0)
    )
    above = np.minimum(
        above, np.maximum(limits["position_high"] - np.maximum(positions[:-1], positions[1:]), 0)
    )
    # Each segment bounds the waypoint that it leaves, and with time reversed, the one at which it arrives.
    sides = [
        (
            rows,
            sign * steps_s,
            np.minimum(sign * REACH * rises, 0) - below,
            np.maximum(sign * REACH * rises, 0) + above,
        )
        for rows, sign in ((slice(None, -1), 1), (slice(1, None), -1))
    ]
    for rows, step_s, low, high in sides:
        velocities[rows] = np.clip(velocities[rows] * 2 * step_s / 5, low, high) * 5 / (2 * step_s)

    has_velocity = ~np.isnan(given[:, 1])
    if has_velocity.any():
        velocities = np.where(has_velocity, given[:, 1], velocities)
        accelerations = np.where(has_velocity, _of_cubics(steps_s, rises, velocities), accelerations)
    for rows, step_s, low, high in sides:
        coast = velocities[rows] * 2 * step_s / 5
        # Zero stays allowed where a given velocity leaves the span by itself.
        bounds = np.minimum(low - coast, 0), np.maximum(high - coast, 0)
        accelerations[rows] = np.clip(accelerations[rows] * step_s**2 / 20, *bounds) * 20 / step_s**2
    accelerations = np.where(np.isnan(given[:, 2]), accelerations, given[:, 2])
    return np.stack([positions, velocities, accelerations], axis=1)


def _room_to_turn(steps_s: Array, rises: Array) -> tuple[Array, Array]:
    """How far below and above its waypoints each segment may go: a sampled curve turns between samples.

    There is room only where the four nearest waypoints all bend the same way, which a pause's do not.
    """
    if len(steps_s) < 2:
        return np.zeros_like(rises), np.zeros_like(rises)
    bends = 2 * np.diff(rises / steps_s, axis=0) / (steps_s[:-1] + steps_s[1:])
    segments = np.arange(len(steps_s))
    near_bends = bends.take(segments + np.arange(-2, 2)[:, None], axis=0, mode="clip")
    near_steps_s = steps_s.take(segments + np.arange(-1, 2)[:, None], axis=0, mode="clip")
    # A parabola rises a·h²/8 between samples, and its control points up to twice that.
    scales = np.where(steps_s <= SAMPLED_STEP_S, near_steps_s.min(axis=0) ** 2 / 4, 0)
    return scales * np.maximum(near_bends.min(axis=0), 0), scales * np.maximum(-near_bends.max(axis=0), 0)


def _of_cubics(steps_s: Array, rises: Array, velocities: Array) -> Array:
    """At each waypoint, the mean acceleration of the two cubics that meet there."""
    leaving = (6 * rises / steps_s - 4 * velocities[:-1] - 2 * velocities[1:]) / steps_s
    arriving = (2 * velocities[:-1] + 4 * velocities[1:] - 6 * rises / steps_s) / steps_s
    return np.concatenate([leaving[:1], (leaving[1:] + arriving[:-1]) / 2, arriving[-1:]])
