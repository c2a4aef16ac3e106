"""A task in plain Python: the joints go from one random pose to the next, and rest at each."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
from pydantic import Field

from hil.core.axes import Axes
from hil.tasks.context import TaskContext
from hil.tasks.motions import Motion, Piece
from hil.tasks.tracking.task import TrackingSettings

SPEED_SHARE = 0.1  # Of the speed limit, on average over the longest move that there can be.


class PosesTask(TrackingSettings):
    range_share: Annotated[float, Field(gt=0, le=0.9)] = 0.4  # Of the way from home to the nearer limit.
    rest_s: Annotated[float, Field(ge=0.05, le=60)] = 0.3

    def motion(self, context: TaskContext) -> Motion:
        return Poses(context.axes, self, context.seed)

    @staticmethod
    def draw(axes, rows, times_s) -> None:
        errors = rows["position_desired"] - rows["position"]
        axes.plot(times_s, errors, label=rows.signals["position"].labels)
        axes.set(xlabel="time (s)", ylabel="joint error (rad)")


class Poses(Motion):
    def __init__(self, axes: Axes, settings: PosesTask, seed: int) -> None:
        self._home, self._reach = axes.home, settings.range_share * axes.room
        move_s = np.max(2 * self._reach / (SPEED_SHARE * axes.limits["speed"]))
        self._times_s = np.array([move_s, move_s + settings.rest_s])
        self._rng = np.random.default_rng(seed)

    def pieces(self) -> Iterator[Piece]:
        """Each is the arguments of `Robot.follow`: times, positions, velocities and accelerations."""
        while True:
            poses = np.tile(self._home + self._reach * self._rng.uniform(-1, 1, len(self._home)), (2, 1))
            yield self._times_s, poses, np.zeros_like(poses), np.zeros_like(poses)
