"""The script's end of the waypoint queue: checks motions against the limits before the loop sees them."""

from collections import deque
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hil.control.follower import BRAKING_S, Follower

Array = NDArray[np.float64]

SHORTEST_STEP_S = 1e-3
SHORTEST_MOVE_S = 0.5
MOVE_SPEED = 0.1  # Of the speed limit, on average, where a move is given no duration.
CHECKED_SHARES = np.linspace(0, 1, 9)
CHECKED_AT_ONCE = 1000  # Waypoints. The check takes ten times their memory.
# The quintic that meets a position, velocity and acceleration at each end, by powers of time.
_HERMITE = np.array(
    [
        [1, 0, 0, -10, 15, -6],
        [0, 1, 0, -6, 8, -3],
        [0, 0, 0.5, -1.5, 1.5, -0.5],
        [0, 0, 0, 10, -15, 6],
        [0, 0, 0, -4, 7, -3],
        [0, 0, 0, 0.5, -1, 0.5],
    ]
).T
_POSITION_WEIGHTS = np.polynomial.polynomial.polyval(CHECKED_SHARES, _HERMITE)
_SPEED_WEIGHTS = np.polynomial.polynomial.polyval(CHECKED_SHARES, np.polynomial.polynomial.polyder(_HERMITE))


class Axes(Protocol):
    """A rig's joints, or its hand's coordinates."""

    @property
    def units(self) -> dict[str, str]:
        """Each axis's name, and the unit of its position."""

    def limits(self) -> NDArray[np.void]: ...


class Trajectory:
    def __init__(self, axes: Axes, follower: Follower) -> None:
        self.units, self.names = axes.units, list(axes.units)
        self._limits = axes.limits()
        self._queue = follower.waypoints
        self.restart(np.zeros(len(self.names)))

    def restart(self, position: Array) -> None:
        """Forget what was planned: the joints have been armed at rest in this position."""
        self._backlog: deque[Array] = deque()
        self._end = np.stack([position, np.zeros_like(position), np.zeros_like(position)])
        self._recent_s, self._recent = np.zeros(1), position[None]
        self.n_waypoints = 0
        self.duration_s = 0.0

    def move_to(self, position: ArrayLike, duration_s: float | None = None) -> None:
        """Plan a smooth move that ends at rest."""
        target = self._per_joint("position", np.atleast_2d(np.asarray(position, dtype=float)), 1)
        if self._end[1].any():  # A slow move that began at speed would swing far out.
            rest = self._end[0] + self._end[1] * BRAKING_S / 2
            rest = np.clip(rest, self._limits["position_low"], self._limits["position_high"])
            self.add([BRAKING_S], rest, np.zeros_like(rest), np.zeros_like(rest))
        if duration_s is None:
            slowest_s = np.max(np.abs(target - self._end[0]) / (MOVE_SPEED * self._limits["speed"]))
            duration_s = max(SHORTEST_MOVE_S, slowest_s)
        self.add([duration_s], target, np.zeros_like(target), np.zeros_like(target))

    def add(
        self,
        times_s: ArrayLike,
        positions: ArrayLike,
        velocities: ArrayLike | None = None,
        accelerations: ArrayLike | None = None,
    ) -> None:
        """Plan waypoints at times that count from the end of the plan so far. Bad input adds nothing.

        A waypoint at time 0 is a starting pose, and is approached slowly first. Derivatives that are left
        out come from a cubic spline.
        """
        times = np.atleast_1d(np.asarray(times_s, dtype=float))
        given = {"positions": positions, "velocities": velocities, "accelerations": accelerations}
        known = [
            None
            if rows is None
            else self._per_joint(name, np.atleast_2d(np.asarray(rows, dtype=float)), len(times))
            for name, rows in given.items()
        ]
        if times.ndim != 1 or not len(times) or not np.isfinite(times).all():
            raise ValueError("times_s must be a list of finite numbers")
        if times[0] == 0:
            self._add_from_start(times, known)
            return
        durations = np.diff(times, prepend=0)
        if durations.min() < 0.999 * SHORTEST_STEP_S:
            late = times[np.argmin(durations)]
            raise ValueError(
                f"times must rise by at least {SHORTEST_STEP_S} s a step, and do not at {late:g} s"
            )
        states = self._complete(times, known)
        for first in range(0, len(times), CHECKED_AT_ONCE):
            block = slice(first, first + CHECKED_AT_ONCE)
            start = states[first - 1] if first else self._end
            self._check(times[block], durations[block], np.concatenate([start[None], states[block]]))

        rows = np.column_stack([durations, states.reshape(len(times), -1)])
        self._backlog.extend(np.array_split(rows, 1 + 4 * len(rows) // self._queue.capacity))
        self._end = states[-1].copy()
        n_recent = 3 if states[-1, 1:].any() else 1
        self._recent_s = np.concatenate([self._recent_s, times])[-n_recent:] - times[-1]
        self._recent = np.concatenate([self._recent, states[:, 0]])[-n_recent:]
        self.n_waypoints += len(times)
        self.duration_s += times[-1]

    def send(self) -> bool:
        """Pass the loop as much of the plan as its queue takes. Return whether that was all."""
        while self._backlog and self._queue.put(self._backlog[0]):
            self._backlog.popleft()
        return not self._backlog

    def _add_from_start(self, times: Array, known: list[Array | None]) -> None:
        before = vars(self) | {"_backlog": self._backlog.copy()}
        try:
            self.move_to(np.asarray(known[0])[0])
            if len(times) > 1:
                if times[1] <= 0:
                    raise ValueError(f"times must rise, and do not at {times[1]:g} s")
                rest = [None if rows is None else rows[1:] for rows in known]
                self.add(times[1:], np.asarray(rest[0]), rest[1], rest[2])
        except ValueError:
            vars(self).update(before)
            raise

    def _per_joint(self, name: str, rows: Array, n_rows: int) -> Array:
        if rows.shape != (n_rows, len(self.names)):
            raise ValueError(
                f"{name} must be {n_rows} × {len(self.names)} ({', '.join(self.names)}), not {rows.shape}"
            )
        if not np.isfinite(rows).all():
            raise ValueError(f"{name} must be finite")
        return rows

    def _complete(self, times: Array, known: list[Array | None]) -> Array:
        """Waypoint × (position, velocity, acceleration) × joint."""
        if any(rows is None for rows in known):
            from scipy.interpolate import CubicSpline  # Slow to import, and tasks give their own derivatives.

            start = (1, self._end[1]) if len(self._recent) == 1 and len(times) > 1 else "not-a-knot"
            spline = CubicSpline(
                np.concatenate([self._recent_s, times]),
                np.concatenate([self._recent, np.asarray(known[0])]),
                bc_type=(start, "not-a-knot"),
            )
            known = [spline(times, order) if rows is None else rows for order, rows in enumerate(known)]
        return np.stack([np.asarray(rows) for rows in known], axis=1)

    def _check(self, times: Array, durations: Array, states: Array) -> None:
        scales = (durations[:, None] ** np.arange(3))[..., None]
        ends = np.concatenate([states[:-1] * scales, states[1:] * scales], axis=1)
        positions = _POSITION_WEIGHTS.T @ ends
        speeds = np.abs(_SPEED_WEIGHTS.T @ ends) / durations[:, None, None]
        # A joint that was armed outside its limits may come back, but not go further.
        low = np.minimum(self._limits["position_low"], self._end[0]) - 1e-9
        high = np.maximum(self._limits["position_high"], self._end[0]) + 1e-9
        for what, values, broken in (
            ("position_limits", positions, (positions < low) | (positions > high)),
            ("speed_limit", speeds, speeds > self._limits["speed"]),
        ):
            if broken.any():
                waypoint, share, joint = np.argwhere(broken)[0]
                raise ValueError(
                    f"{self.names[joint]} would reach {values[waypoint, share, joint]:.3f} on the way to the "
                    f"waypoint at {times[waypoint]:g} s, which is beyond its {what}"
                )
