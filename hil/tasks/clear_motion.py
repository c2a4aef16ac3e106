"""Draws a motion in towards home wherever it would bring the robot too close to itself or the floor."""

from collections import deque
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from hil.core.axes import Array, Axes
from hil.description.clearance import Clearance
from hil.tasks.context import TaskContext
from hil.tasks.motions import Motion, Piece

SHRINKING, LEAST_SHARE = 0.7, 0.05  # Nine tries for a joint, and then it comes home.
REGROWTH = 0.2  # Of the full size in one piece, so that a joint near an obstacle takes few tries.
PATIENCE = 3  # Pieces over which a motion may stay where the way home is blocked, as behind another link.


def kept_clear(motion: Motion, context: TaskContext) -> Motion:
    """For a motion that starts at home, and whose pieces have velocities and accelerations."""
    return ClearMotion(motion, context.axes, context.clearance) if context.clearance else motion


class ClearMotion(Motion):
    """Each joint makes a share of its way from home, which changes smoothly over a piece.

    A piece is given out only with a clear way home after it, so there is always a piece to give.
    """

    def __init__(self, motion: Motion, axes: Axes, clearance: Clearance) -> None:
        self._motion, self._axes, self._clearance = motion, axes, clearance
        self._least_shares = np.ones(len(axes))

    def pieces(self) -> Iterator[Piece]:
        source, coming = self._motion.pieces(), deque[Piece]()
        shares = np.ones(len(self._axes))
        # The shares at the ends of the coming pieces, known to be clear. Then all are 0.
        plan: list[Array] = []
        while True:
            coming.extend(next(source) for _ in range(PATIENCE + 1 - len(coming)))
            if coming[0][0][0] == 0:  # It is at home, where the shares may jump.
                shares, plan = self._first_shares(coming)
            else:
                plan = self._boldest_plan(coming, shares) or plan or [0 * shares]
            yield self._scaled(coming.popleft(), shares, plan[0])
            shares = plan.pop(0)
            self._least_shares = np.minimum(self._least_shares, shares)

    def remarks(self) -> list[str]:
        names, shares = self._axes.names, self._least_shares
        if (shares == 1).all():
            return []
        others = f" and {n_others} more" if (n_others := np.count_nonzero(shares < 1) - 1) else ""
        return [
            f"To keep the robot clear of itself and the floor, the motion was made smaller for "
            f"{names[shares.argmin()]}{others}, at times to {shares.min():.0%} of its size."
        ]

    def _first_shares(self, coming: deque[Piece]) -> tuple[Array, list[Array]]:
        plan = self._boldest_plan(coming, None) or [np.zeros(len(self._axes))]
        return plan[0], plan

    def _boldest_plan(self, coming: deque[Piece], start: Array | None) -> list[Array] | None:
        """Without a start, the first piece keeps one share throughout."""
        shares = np.ones(len(self._axes)) if start is None else np.minimum(start + REGROWTH, 1)
        while shares.any():
            plan, blamed = self._plan(coming, shares if start is None else start, shares)
            if blamed is None:
                return plan
            shares = shares * np.where(blamed if shares[blamed].any() else True, SHRINKING, 1)
            shares[shares < LEAST_SHARE] = 0
        return None

    def _plan(
        self, coming: deque[Piece], start: Array, end: Array
    ) -> tuple[list[Array], NDArray[np.bool_] | None]:
        """Go to these shares, and keep them until the way home is clear. Or else, which joints are to blame."""
        for number in range(PATIENCE):
            if (blamed := self._conflict(coming[number], end if number else start, end)) is not None:
                break
            if (blamed := self._conflict(coming[number + 1], end, 0 * end)) is None:
                break
        return [end] * (number + 1) + [0 * end], blamed

    def _conflict(self, piece: Piece, start: Array, end: Array) -> NDArray[np.bool_] | None:
        return self._clearance.first_conflict(self._scaled(piece, start, end)[1])

    def _scaled(self, piece: Piece, start: Array, end: Array) -> Piece:
        if (start == 1).all() and (end == 1).all():
            return piece
        times_s, positions, velocities, accelerations = piece
        u, change, ways = times_s[:, None] / times_s[-1], end - start, positions - self._axes.home
        shares = start + change * u**3 * (10 - 15 * u + 6 * u**2)
        rates = change * 30 * (u * (1 - u)) ** 2 / times_s[-1]
        curvatures = change * 60 * u * (1 - u) * (1 - 2 * u) / times_s[-1] ** 2
        return (
            times_s,
            self._axes.home + shares * ways,
            shares * velocities + rates * ways,
            shares * accelerations + 2 * rates * velocities + curvatures * ways,
        )
