"""The script's end of the waypoint queue: checks motions against the limits before the loop sees them."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import scipy
from numpy.typing import ArrayLike

from hil.control import quintic
from hil.control.denoise import SHORT_STREAM_SAMPLES
from hil.control.derivatives import SAMPLED_STEP_S
from hil.control.follower import BRAKING_S, Follower
from hil.control.interpolation import JumpError, Past, complete, thin
from hil.control.quintic import Array
from hil.core.axes import Axes

# A quintic divides by its duration to the fifth power, so times near zero are refused.
SHORTEST_PLAN_S = 1e-5
SHORTEST_MOVE_S = 0.5  # Of a move without a duration. At MOVE_SPEED alone, a short one would be a jerk.
# Of the speed limit, on average, for a move without a duration: slow enough to watch and to stop.
MOVE_SPEED = 0.1
CHECKED_AT_ONCE = 1000  # Waypoints. Near a limit, the check takes 64 times their memory.
# Of a stream: twelve deviations of the widest filter, which is enough to measure noise and filter it.
REMEMBERED_S = 0.5
MINIMUM_JERK = np.polynomial.Polynomial([0, 0, 0, 10, -15, 6])  # From 0 to 1, at rest at both ends.
ROUNDING = 1e-9  # A waypoint exactly on a limit must pass.
# For each unit, the one that is most often mistaken for it: its name, its size, and a value too large to be meant.
MISTAKEN_UNITS = {"rad": ("degrees", np.pi / 180, 2 * np.pi), "m": ("millimetres", 1e-3, 5.0)}

Route = Callable[[Array, Array], list[Array]]  # The poses to pass between a start and a goal.


class Trajectory:
    def __init__(self, axes: Axes, follower: Follower) -> None:
        self.units, self.names = axes.units, axes.names
        self._limits = axes.limits
        self._queue = follower.waypoints
        self.restart(np.zeros(len(self.names)))

    def restart(self, position: Array) -> None:
        """Forget what was planned: the joints have been armed at rest in this position."""
        self._backlog: deque[Array] = deque()
        self._past = Past(np.stack([position, 0 * position, 0 * position]), np.zeros(1), position[None])
        self.n_waypoints = 0
        self.duration_s = 0.0

    @property
    def end_position(self) -> Array:
        """Where the plan so far ends."""
        return np.array(self._past.state[0])

    def move_to(
        self, position: ArrayLike, duration_s: float | None = None, route: Route | None = None
    ) -> None:
        """Plan a smooth move that ends at rest."""
        target = self._per_joint("position", position, 1)
        with self._all_or_nothing(target):
            self._move_to(target[0], duration_s, route)

    def move_along(self, path_from: Callable[[Array], Array], duration_s: float | None = None) -> None:
        """Plan a move from rest to rest along a curve. `path_from` gives its points, at even steps from a start."""
        with self._all_or_nothing(self._past.state[:1]):
            self._come_to_rest()
            path = path_from(self._past.state[0])
            curve = scipy.interpolate.CubicSpline(np.linspace(0, 1, len(path)), path)
            duration_s = self._duration_s(np.abs(curve(curve.x, 1)).max(axis=0), duration_s)
            times = np.linspace(0, 1, 2 * len(path))[1:]
            share, rate, bend = (MINIMUM_JERK.deriv(k)(times) / duration_s**k for k in range(3))
            slopes, bends = curve(share, 1), curve(share, 2)
            states = [
                curve(share),
                slopes * rate[:, None],
                slopes * bend[:, None] + bends * rate[:, None] ** 2,
            ]
            self._extend(times * duration_s, np.stack(states, axis=1))

    def add(
        self,
        times_s: ArrayLike,
        positions: ArrayLike,
        velocities: ArrayLike | None = None,
        accelerations: ArrayLike | None = None,
        *,
        route: Route | None = None,
    ) -> None:
        """Plan waypoints at times that count from the end of the plan so far. Bad input adds nothing.

        A waypoint at time 0 is a starting pose, and is approached slowly first. Derivatives may be left
        out, as a whole or as the masked entries of a masked array.
        """
        times = np.atleast_1d(np.asarray(times_s, dtype=float))
        given = np.full((len(times), 3, len(self.names)), np.nan)
        given[:, 0] = self._per_joint("positions", positions, len(times))
        for order, name, rows in ((1, "velocities", velocities), (2, "accelerations", accelerations)):
            if rows is not None:
                numbers = self._per_joint(name, np.ma.filled(np.ma.asarray(rows, float), 0), len(times))
                given[:, order] = np.where(np.ma.getmask(rows), np.nan, numbers)
        _check_times(times)
        with self._all_or_nothing(given[:, 0]):
            if times[0] == 0:
                self._move_to(given[0, 0], None, route)
            if times[-1] > 0:
                self._extend(times, given)

    def send(self) -> bool:
        """Pass the loop as much of the plan as its queue takes. Return whether that was all."""
        while self._backlog and self._queue.put(self._backlog[0]):
            self._backlog.popleft()
        return not self._backlog

    @contextmanager
    def _all_or_nothing(self, positions: Array) -> Iterator[None]:
        before = vars(self) | {"_backlog": self._backlog.copy()}
        try:
            yield
        except ValueError as error:
            vars(self).update(before)
            raise ValueError(f"{error}{self._suspect_unit(positions)}") from None

    def _move_to(self, target: Array, duration_s: float | None, route: Route | None) -> None:
        self._come_to_rest()
        start = self.end_position
        direct_s = self._duration_s(np.abs(target - start), None)
        asked_s = self._duration_s(np.abs(target - start), duration_s)
        # A detour takes longer, and is no faster than the direct move would have been.
        for first, last in pairwise([start, *(route(start, target) if route else []), target]):
            leg_s = asked_s * (self._duration_s(np.abs(last - first), None) / direct_s)
            self._extend(np.array([leg_s], float), np.stack([last, 0 * last, 0 * last])[None])

    def _come_to_rest(self) -> None:
        if self._past.state[1].any():  # A slow move that began at speed would swing far out.
            self._brake(BRAKING_S)

    def _duration_s(self, travels: Array, duration_s: float | None) -> float:
        if not duration_s:
            return max(SHORTEST_MOVE_S, float(np.max(travels / (MOVE_SPEED * self._limits["speed"]))))
        if not SHORTEST_PLAN_S <= duration_s < np.inf:
            raise ValueError(f"a move cannot last {duration_s} s")
        return duration_s

    def _brake(self, duration_s: float) -> None:
        position, velocity, _ = self._past.state
        rest = np.clip(position + velocity * duration_s / 2, *self._position_bounds())
        self._extend(np.array([duration_s]), np.stack([rest, 0 * rest, 0 * rest])[None])

    def _extend(self, times: Array, given: Array, elapsed_s: float = 0.0) -> None:
        """`elapsed_s` is how much of the caller's time has been planned already, for messages."""
        past, is_whole = self._past, not np.isnan(given).any()
        try:
            if is_whole:
                states = np.concatenate([past.state[None], given])
                planned_s, states = thin(np.append(0, times), states, self._limits["speed"])
            else:
                planned_s, states = complete(times, given, None if times[0] == 0 else past, self._limits)
        except JumpError as jump:
            raise ValueError(
                f"{self.names[jump.axis]} jumps by {jump.size:.3g} or more at {jump.time_s + elapsed_s:g} s, "
                "which is beyond its speed_limit; times must rise between waypoints that differ"
            ) from None
        if np.isnan(given[0, 1]).any() and planned_s[1] > SAMPLED_STEP_S and _swings(planned_s, states):
            braking_s = min(BRAKING_S, times[0] / 2)
            self._brake(braking_s)
            self._extend(times - braking_s, given, braking_s)
            return
        durations_s = np.diff(planned_s)
        for first in range(0, len(durations_s), CHECKED_AT_ONCE):
            block = slice(first, first + CHECKED_AT_ONCE + 1)
            self._check(planned_s[block] + elapsed_s, states[block])

        rows = np.column_stack([durations_s, states[1:].reshape(len(durations_s), -1)])
        # In quarters of the queue, so that it can be refilled long before it is empty.
        self._backlog.extend(np.array_split(rows, 1 + 4 * len(rows) // self._queue.capacity))
        self._past = _remember(past, times, given, states[-1].copy())
        self.n_waypoints += len(rows)
        self.duration_s += planned_s[-1]

    def _per_joint(self, name: str, values: ArrayLike, n_rows: int) -> Array:
        rows = np.atleast_2d(np.asarray(values, dtype=float))
        if rows.shape != (n_rows, len(self.names)):
            raise ValueError(
                f"{name} must be {n_rows} × {len(self.names)} ({', '.join(self.names)}), not {rows.shape}"
            )
        if not np.isfinite(rows).all():
            raise ValueError(f"{name} must be finite")
        return rows

    def _position_bounds(self) -> tuple[Array, Array]:
        """A joint that was armed outside its limits may come back, but not go further."""
        position = self._past.state[0]
        return (
            np.minimum(self._limits["position_low"], position),
            np.maximum(self._limits["position_high"], position),
        )

    def _check(self, times_s: Array, states: Array) -> None:
        durations_s = np.diff(times_s)
        positions = quintic.control_points(durations_s, states)
        for what, points, (low, high) in (
            ("position_limits", positions, self._position_bounds()),
            (
                "speed_limit",
                quintic.differentiate(positions, durations_s),
                (-self._limits["speed"], self._limits["speed"]),
            ),
        ):
            if np.all((low <= points) & (points <= high)):
                continue
            close = quintic.subdivide(points)
            excess = np.maximum(low - close, close - high)
            if (broken := ~(excess.max(axis=1) <= ROUNDING)).any():
                segment, joint = np.argwhere(broken)[0]
                raise ValueError(
                    f"{self.names[joint]} would reach {close[segment, excess[segment, :, joint].argmax(), joint]:.3f} "
                    f"on the way to the waypoint at {times_s[segment + 1]:g} s, which is beyond its {what}"
                )

    def _suspect_unit(self, positions: Array) -> str:
        farthest = np.maximum(-self._limits["position_low"], self._limits["position_high"])
        for name, largest, limit in zip(self.names, np.abs(positions).max(axis=0), farthest, strict=True):
            if (unit := self.units[name]) in MISTAKEN_UNITS:
                other, size, too_large = MISTAKEN_UNITS[unit]
                if largest > min(2 * limit, too_large) and largest * size <= limit:
                    return (
                        f". Are the values in {other}? {name} goes to {largest:g}, and is read in {unit} "
                        f"unless a file's heading says otherwise, as in '{name} ({other})'"
                    )
        return ""


def _check_times(times: Array) -> None:
    if times.ndim != 1 or not len(times) or not np.isfinite(times).all():
        raise ValueError("times_s must be a list of finite numbers")
    if (falls := np.diff(times, prepend=0) < 0).any():
        raise ValueError(f"times must rise from 0, and do not at {times[falls.argmax()]:g} s")
    if (len(times) > 1 and times[0] == times[-1]) or 0 < times[-1] < SHORTEST_PLAN_S:
        raise ValueError(f"times must rise, and stay at {times[-1]:g} s")


def _swings(times_s: Array, states: Array) -> bool:
    """Whether the first segment begins in motion, and is carried beyond its two waypoints by that."""
    points = quintic.control_points(times_s[1:2], states[:2])
    low, high = np.sort(states[:2, 0], axis=0)
    return bool(states[0, 1:].any() and np.any((points < low - ROUNDING) | (points > high + ROUNDING)))


def _remember(past: Past, times_s: Array, given: Array, end: Array) -> Past:
    """Only the samples of a stream that may go on bear on the next waypoints."""
    all_s = np.concatenate([past.times_s, times_s]) - times_s[-1]
    gaps = np.flatnonzero(np.diff(all_s) > SAMPLED_STEP_S)
    kept = (np.diff(all_s, append=np.inf) > 0) & (
        all_s >= min(-REMEMBERED_S, all_s[-SHORT_STREAM_SAMPLES:][0])
    )
    kept[: gaps[-1] + 1 if len(gaps) else 0] = False
    if not given[-1, 1].any() or kept.sum() == 1:  # NaN counts as any.
        return Past(end, np.zeros(1), end[:1])
    return Past(end, all_s[kept], np.concatenate([past.positions, given[:, 0]])[kept])
