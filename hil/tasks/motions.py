"""Motions, as endless runs of joint waypoints."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import count

import numpy as np

from hil.core.axes import Array

Piece = tuple[Array, ...]  # The arguments of Trajectory.add.

WAYPOINT_RATE_HZ = 40  # Eight to a period of the fastest motion that a task may ask for.
PIECE_S = 2  # Planned at once. Shorter pieces take more calls, and longer ones hold up the script.
# Over which a motion grows out of the home pose: about a period of the usual ones, so that it starts gently.
RAMP_S = 1.5
DIFFERENCE_STEP_S = 1e-3  # Central differences over it are right to 0.02 % at 5 Hz, and far above rounding.


def motion_rng(seed: int) -> np.random.Generator:
    """A motion's random numbers, in a stream apart from those of the mock's noise."""
    return np.random.default_rng([seed, 2])


class Motion(ABC):
    @abstractmethod
    def pieces(self) -> Iterator[Piece]: ...

    def remarks(self) -> list[str]:
        """What a person should know of the pieces so far, as whole sentences."""
        return []


class Drift:
    """Smooth pseudo-random signals in [-1, 1], each the mean of a few slow sines that never line up.

    The default periods are long beside a motion's own, yet short enough to come round within a minute's run.
    """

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
    """A motion that grows out of the home pose, and is a function of time alone."""

    @abstractmethod
    def positions(self, times_s: Array, growth: Array) -> Array:
        """`growth` is a column that rises from 0 to 1 as the motion begins."""

    def pieces(self) -> Iterator[Piece]:
        for number in count():
            first = 0 if number == 0 else 1  # A later piece begins where the last one ended.
            times_s = np.arange(first, PIECE_S * WAYPOINT_RATE_HZ + 1) / WAYPOINT_RATE_HZ
            around_s = (number * PIECE_S + times_s + DIFFERENCE_STEP_S * np.array([[-1], [0], [1]])).ravel()
            share = np.clip(around_s / RAMP_S, 0, 1)[:, None]
            growth = share**3 * (10 - 15 * share + 6 * share**2)
            before, at, after = np.split(self.positions(around_s, growth), 3)
            velocities = (after - before) / (2 * DIFFERENCE_STEP_S)
            yield times_s, at, velocities, (after - 2 * at + before) / DIFFERENCE_STEP_S**2
