"""The built-in motions, as endless runs of joint waypoints."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import count

import numpy as np
from numpy.typing import NDArray

from hil.bodies import Bodies
from hil.rig.schema import Rig
from hil.rig.task_schema import CsvTask, FigureEightTask, SweepTask
from hil.tasks.waypoint_file import read_waypoints

Array = NDArray[np.float64]
Piece = tuple[Array, ...]  # The arguments of Trajectory.add.

WAYPOINT_RATE_HZ = 40
PIECE_S = 2
RAMP_S = 1.5
DIFFERENCE_STEP_S = 1e-3


class Motion(ABC):
    @abstractmethod
    def pieces(self) -> Iterator[Piece]: ...


class Drift:
    """Smooth pseudo-random signals in [-1, 1], each the mean of a few slow sines that never line up."""

    def __init__(
        self, rng: np.random.Generator, count: int, periods_s: tuple[float, float] = (6, 25)
    ) -> None:
        self._rates_rad_s = 2 * np.pi / rng.uniform(*periods_s, (count, 3))
        self._phases = rng.uniform(0, 2 * np.pi, (count, 3))

    def __call__(self, times_s: Array) -> Array:
        return np.asarray(np.sin(times_s[:, None, None] * self._rates_rad_s + self._phases).mean(axis=2))

    def integral(self, times_s: Array) -> Array:
        cosines = np.cos(self._phases) - np.cos(times_s[:, None, None] * self._rates_rad_s + self._phases)
        return np.asarray((cosines / self._rates_rad_s).mean(axis=2))


class SmoothMotion(Motion):
    """Grows out of the home pose, as a function of time alone."""

    @abstractmethod
    def positions(self, times_s: Array, growth: Array) -> Array:
        """`growth` is a column that rises from 0 to 1 as the motion begins."""

    def pieces(self) -> Iterator[Piece]:
        for number in count():
            times_s = np.arange(0 if number == 0 else 1, PIECE_S * WAYPOINT_RATE_HZ + 1) / WAYPOINT_RATE_HZ
            around_s = (number * PIECE_S + times_s + DIFFERENCE_STEP_S * np.array([[-1], [0], [1]])).ravel()
            share = np.clip(around_s / RAMP_S, 0, 1)[:, None]
            growth = share**3 * (10 - 15 * share + 6 * share**2)
            before, at, after = np.split(self.positions(around_s, growth), 3)
            velocities = (after - before) / (2 * DIFFERENCE_STEP_S)
            yield times_s, at, velocities, (after - 2 * at + before) / DIFFERENCE_STEP_S**2


def _room(rig: Rig) -> Array:
    """From home to the nearer limit."""
    limits = rig.limits()
    return np.asarray(np.minimum(rig.home - limits["position_low"], limits["position_high"] - rig.home))


class Sweep(SmoothMotion):
    def __init__(self, rig: Rig, settings: SweepTask, seed: int) -> None:
        rng, n_joints = np.random.default_rng([seed, 2]), len(rig.joints)
        self._home = rig.home
        self._reach = settings.range_share * _room(rig)
        fastest_rad_s = settings.speed_share * rig.limits()["speed"] / np.maximum(self._reach, 1e-9)
        rates_rad_s = np.minimum(2 * np.pi * settings.frequency_hz, fastest_rad_s)
        self._rates_rad_s = rates_rad_s * rng.uniform(0.6, 0.8, n_joints)
        self._phases = rng.uniform(0, 2 * np.pi, n_joints)
        self._pace, self._size, self._centre = (Drift(rng, n_joints) for _ in range(3))

    def positions(self, times_s: Array, growth: Array) -> Array:
        phases = self._phases + self._rates_rad_s * (times_s[:, None] + 0.25 * self._pace.integral(times_s))
        swing = (0.55 + 0.2 * self._size(times_s)) * np.sin(phases) + 0.25 * self._centre(times_s)
        return np.asarray(self._home + growth * self._reach * swing)


class FigureEight(SmoothMotion):
    """Its place, size, pace and plane drift, and so does the posture in which the arm draws it."""

    IK_STEPS = 3
    IK_DAMPING_M = 0.02
    USABLE_ROOM = 0.75

    def __init__(self, rig: Rig, settings: FigureEightTask, seed: int) -> None:
        rng = np.random.default_rng([seed, 2])
        self._settings = settings
        self._bodies = Bodies(rig)
        self._home, self._room = rig.home, _room(rig)
        (self._centre,), (jacobian,) = self._bodies.hands(rig.home)
        self._null_space = np.eye(len(rig.joints)) - np.linalg.pinv(jacobian) @ jacobian
        self._place, self._tilt, self._shape = Drift(rng, 3), Drift(rng, 3), Drift(rng, 2)
        self._pace, self._posture = Drift(rng, 1), Drift(rng, len(rig.joints), (3, 12))

    def hand_path(self, times_s: Array) -> Array:
        """Relative to where the hand is at home."""
        width_m, drift = self._settings.width_m, self._settings.drift
        turns = self._settings.frequency_hz * (times_s + 0.4 * drift * self._pace.integral(times_s)[:, 0])
        half_width, half_height = ((1 + 0.3 * drift * self._shape(times_s)) * [width_m / 2, width_m / 4]).T
        eight = np.column_stack(
            [0 * turns, half_width * np.sin(2 * np.pi * turns), half_height * np.sin(4 * np.pi * turns)]
        )
        tilted = eight + np.cross(0.5 * drift * self._tilt(times_s), eight)
        return np.asarray(tilted + 0.4 * width_m * drift * self._place(times_s))

    def positions(self, times_s: Array, growth: Array) -> Array:
        posture = 0.4 * self._settings.drift * self._room * self._posture(times_s)
        targets = self._centre + growth * self.hand_path(times_s)
        positions = self._home + growth * posture @ self._null_space
        # A fixed number of steps from the posture keeps the result smooth in time.
        for _ in range(self.IK_STEPS):
            hands, jacobians = self._bodies.hands(positions)
            grams = jacobians @ jacobians.mT + self.IK_DAMPING_M**2 * np.eye(3)
            positions = (
                positions + (jacobians.mT @ np.linalg.solve(grams, (targets - hands)[..., None]))[..., 0]
            )
        # Near a limit the figure bends, so that no seed ever leads out of range.
        shares = (positions - self._home) / np.maximum(self.USABLE_ROOM * self._room, 1e-9)
        return np.asarray(self._home + (positions - self._home) / (1 + shares**8) ** (1 / 8))


class Replay(Motion):
    def __init__(self, rig: Rig, settings: CsvTask) -> None:
        self._waypoints = read_waypoints(settings.file, rig.units)

    def pieces(self) -> Iterator[Piece]:
        while True:
            yield self._waypoints
