"""A motion that is planned piece by piece, each towards what the earlier ones have left unknown."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from hil.core.axes import Array, Axes
from hil.dynamics import Dynamics
from hil.tasks.motions import DIFFERENCE_STEP_S, WAYPOINT_RATE_HZ, Motion, Piece, motion_rng

MOVE_S = 2.5  # From rest to rest. It holds a few swings, and ten such moves take under half a minute.
N_CANDIDATES = 16
SWING_HZ = (0.4, 1.2)  # Faster swings show inertia better, but wake a gear's elasticity.
SLOWEST_PACE = 0.1  # Friction changes most at low speeds, so some moves are this slow.
# The first moves are small, since the model that drives them is at its worst. The fourth has the full size.
FIRST_SIZE, GROWTH = 0.3, 1.5
SHRINKING, LEAST_SHARE = 0.6, 0.05  # Six tries for a joint, and then it keeps still for one move.
SCORED_EVERY = 4  # Waypoints: those between say the same.
TIMES_S = np.arange(MOVE_S * WAYPOINT_RATE_HZ + 1) / WAYPOINT_RATE_HZ


class Excitation(Motion):
    """`rehearsal` makes a model of the robot that stands in for the real one, so that a seed repeats the motion."""

    def __init__(
        self,
        axes: Axes,
        bounds: tuple[Array, Array],
        speeds: Array,
        torques: Array,
        rehearsal: Callable[[], Dynamics],
        first_conflict: Callable[[Array], NDArray[np.bool_] | None],
        seed: int,
    ) -> None:
        self._home, self._bounds, self._speeds, self._torques = axes.home, bounds, speeds, torques
        self._rehearsal, self._first_conflict, self._seed = rehearsal, first_conflict, seed

    def pieces(self) -> Iterator[Piece]:
        rng, model = motion_rng(self._seed), self._rehearsal()
        position, size, noise, start_s = self._home, FIRST_SIZE, model.noise, 0.0
        # A rig that can hardly hold its home pose may still move where that is no harder.
        holding = np.abs(model.predict([0], position[None], 0 * position[None], 0 * position[None])[0])
        bearable = np.maximum(self._torques, 1.1 * holding)
        while True:
            best = max(self._candidates(rng, position, size), key=lambda move: self._news(model, move, noise))
            move = self._made_safe(best, model, bearable)
            first = 1 if start_s else 0  # A later piece begins where the last one ended.
            yield TIMES_S[first:], *move[:, first:]
            torques = model.predict(TIMES_S, *move)
            model.learn(start_s + TIMES_S[1:], move[0, 1:], torques[1:], *move[1:, 1:])
            position, size, start_s = move[0, -1], min(GROWTH * size, 1), start_s + MOVE_S

    def _made_safe(self, move: Array, model: Dynamics, bearable: Array) -> Array:
        """Shrink the part of the joints that are to blame. At worst they stay where they are, which was safe."""
        rest = np.array([move[0, :1], 0 * move[0, :1], 0 * move[0, :1]])
        shares = np.ones(len(bearable))
        while True:
            shrunk = rest + shares * (move - rest)
            blamed = self._first_conflict(shrunk[0])
            if blamed is None:
                blamed = np.full(len(shares), np.any(np.abs(model.predict(TIMES_S, *shrunk)) > bearable))
            if not shares[blamed].any():
                return np.asarray(shrunk)
            shares[blamed] *= SHRINKING
            shares[shares < LEAST_SHARE] = 0

    @staticmethod
    def _news(model: Dynamics, move: Array, noise: Array) -> float:
        """Twice the information in its samples, if they were independent."""
        return float(np.log1p((model.parameter_uncertainty(*move[:, ::SCORED_EVERY]) / noise) ** 2).sum())

    def _candidates(self, rng: np.random.Generator, start: Array, size: float) -> Array:
        """Candidates × (position, velocity, acceleration) × times × joints: a swing on top of a move to a new pose."""
        low, high = self._bounds
        shape = (N_CANDIDATES, 1, 1, len(start))
        u = ((TIMES_S + DIFFERENCE_STEP_S * np.array([[-1], [0], [1]])) / MOVE_S)[..., None]
        rates_rad_s = 2 * np.pi * rng.uniform(*SWING_HZ, shape)
        swings = np.sin(rates_rad_s * MOVE_S * u + rng.uniform(0, 2 * np.pi, shape)) * 64 * (u * (1 - u)) ** 3
        amplitudes = rng.uniform(0, 1, shape) * np.minimum(self._speeds / rates_rad_s, (high - low) / 2)
        ways = (rng.uniform(low, high, shape) - start) * u**3 * (10 - 15 * u + 6 * u**2) + amplitudes * swings
        before, way, after = ways.swapaxes(0, 1)
        moves = np.stack(
            [
                way,
                (after - before) / (2 * DIFFERENCE_STEP_S),
                (after - 2 * way + before) / DIFFERENCE_STEP_S**2,
            ],
            1,
        )
        moves[:, 1:, [0, -1]] = 0
        paces = SLOWEST_PACE ** (rng.uniform(0, 1, (N_CANDIDATES, len(start))) ** 3)
        needs = (way.max(axis=1), -way.min(axis=1), np.abs(moves[:, 1]).max(axis=1))
        rooms = (high - start, start - low, paces * self._speeds)
        shares = [
            np.maximum(room, 0) / np.maximum(need, 1e-9) for room, need in zip(rooms, needs, strict=True)
        ]
        moves *= size * np.minimum(np.min(shares, axis=0), 1)[:, None, None]
        moves[:, 0] += start
        return np.asarray(moves)
