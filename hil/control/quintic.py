"""The curves between waypoints. States are arrays of waypoint × (position, velocity, acceleration) × axis."""

from functools import cache
from math import comb

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

N_PIECES = 32  # With these, a bound exceeds a smooth move's true peak speed by less than 0.1 %.
# The first three control points of a quintic, from its position, velocity × time and acceleration × time².
_FROM_STATE = np.array([[1, 0, 0], [1, 1 / 5, 0], [1, 2 / 5, 1 / 20]])


def control_points(durations_s: Array, states: Array) -> Array:
    """Segment × 6 × axis. A Bézier curve never leaves the span of its control points."""
    powers, durations = np.arange(3)[:, None], durations_s[:, None, None]
    leaving = _FROM_STATE @ (states[:-1] * durations**powers)
    arriving = _FROM_STATE @ (states[1:] * (-durations) ** powers)
    return np.concatenate([leaving, arriving[:, ::-1]], axis=1)


def differentiate(points: Array, durations_s: Array) -> Array:
    return np.asarray((points.shape[1] - 1) * np.diff(points, axis=1) / durations_s[:, None, None])


def subdivide(points: Array) -> Array:
    """The control points of short pieces of the same curves, which bound them tightly."""
    return _subdivision(points.shape[1] - 1) @ points


def decay(state: Array, durations_s: Array, times_s: Array) -> Array:
    """The states along the quintics that take each axis from this state to zero, in its own time."""
    powers = np.arange(3)[:, None]
    points = np.concatenate([_FROM_STATE @ (state * durations_s**powers), np.zeros_like(state)])
    shares = np.minimum(times_s[:, None] / durations_s, 1)
    orders = []
    for degree in (5, 4, 3):
        orders.append((_bernstein(degree, shares) * points.T).sum(axis=-1))
        points = degree * np.diff(points, axis=0) / durations_s
    return np.stack(orders, axis=1)


def _bernstein(degree: int, shares: Array) -> Array:
    terms = [comb(degree, k) * shares**k * (1 - shares) ** (degree - k) for k in range(degree + 1)]
    return np.stack(terms, axis=-1)


@cache
def _subdivision(degree: int) -> Array:
    nodes = np.linspace(0, 1, degree + 1)
    on_pieces = _bernstein(degree, (np.arange(N_PIECES)[:, None] + nodes) / N_PIECES)
    return np.asarray(np.linalg.solve(_bernstein(degree, nodes), on_pieces), float).reshape(-1, degree + 1)
