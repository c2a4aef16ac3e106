"""The task "figure_eight"."""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat

from hil.bodies import Bodies
from hil.core.axes import Array, Axes
from hil.tasks.clear_motion import kept_clear
from hil.tasks.context import TaskContext
from hil.tasks.motions import Drift, Motion, SmoothMotion, motion_rng
from hil.tasks.tracking.task import TrackingSettings


class FigureEightTask(TrackingSettings):
    """The hand draws an eight, upright in the y-z plane, while all about it drifts."""

    kind: str = "figure_eight"
    width_m: PositiveFloat = 0.2
    frequency_hz: Annotated[float, Field(gt=0, le=5)] = 1.3
    drift: Annotated[float, Field(ge=0, le=1.5)] = 1.0

    def motion(self, context: TaskContext) -> Motion:
        return kept_clear(FigureEight(context.axes, Bodies(context.model_file), self, context.seed), context)


class FigureEight(SmoothMotion):
    """An eight whose place, size, pace and plane drift, as does the posture in which the arm draws it."""

    IK_STEPS = 3  # The figure is small, so a few steps come close. The error is scored against their result.
    IK_DAMPING_M = 0.02  # Small beside an arm's length, so it acts only near a singular pose.
    USABLE_ROOM = 0.75  # Of the way to the nearer limit. The rest is for sag and tracking error.
    # How far each drifts at drift = 1: enough that no eight repeats, and short of the joints' speed limits.
    PACE_DRIFT, SIZE_DRIFT, TILT_DRIFT_RAD, PLACE_DRIFT, POSTURE_DRIFT = 0.4, 0.3, 0.5, 0.4, 0.4

    def __init__(self, axes: Axes, bodies: Bodies, settings: FigureEightTask, seed: int) -> None:
        rng = motion_rng(seed)
        self._settings = settings
        self._bodies = bodies
        self._home, self._room = axes.home, axes.room
        (self._centre,), (jacobian,) = self._bodies.hands(axes.home)
        self._null_space = np.eye(len(axes)) - np.linalg.pinv(jacobian) @ jacobian
        self._place, self._tilt, self._shape = Drift(rng, 3), Drift(rng, 3), Drift(rng, 2)
        self._pace, self._posture = Drift(rng, 1), Drift(rng, len(axes), (3, 12))

    def hand_path(self, times_s: Array) -> Array:
        """The hand's place at each time, relative to where it is at home."""
        width_m, drift = self._settings.width_m, self._settings.drift
        turns = self._settings.frequency_hz * (
            times_s + self.PACE_DRIFT * drift * self._pace.integral(times_s)[:, 0]
        )
        sizes = 1 + self.SIZE_DRIFT * drift * self._shape(times_s)
        half_width, half_height = (sizes * [width_m / 2, width_m / 4]).T
        eight = np.column_stack(
            [0 * turns, half_width * np.sin(2 * np.pi * turns), half_height * np.sin(4 * np.pi * turns)]
        )
        tilted = eight + np.cross(self.TILT_DRIFT_RAD * drift * self._tilt(times_s), eight)
        return np.asarray(tilted + self.PLACE_DRIFT * width_m * drift * self._place(times_s))

    def positions(self, times_s: Array, growth: Array) -> Array:
        posture = self.POSTURE_DRIFT * self._settings.drift * self._room * self._posture(times_s)
        targets = self._centre + growth * self.hand_path(times_s)
        positions = self._home + growth * posture @ self._null_space
        # A fixed number of steps from the posture keeps the result smooth in time.
        for _ in range(self.IK_STEPS):
            hands, jacobians = self._bodies.hands(positions)
            grams = jacobians @ jacobians.mT + self.IK_DAMPING_M**2 * np.eye(3)
            positions = (
                positions + (jacobians.mT @ np.linalg.solve(grams, (targets - hands)[..., None]))[..., 0]
            )
        # Near a limit the figure bends, so that no seed ever leads out of range. Halfway there it is hardly changed.
        shares = (positions - self._home) / np.maximum(self.USABLE_ROOM * self._room, 1e-9)
        return np.asarray(self._home + (positions - self._home) / (1 + shares**8) ** (1 / 8))
