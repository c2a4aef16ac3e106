"""Moves a neck of unknown zero within its limits, and stops at the first pose that the others contradict."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from hil_calib import stillness
from hil_calib.gravity import angles_showing, fit_offsets, up_vector
from hil_calib.rotation import (
    Floats,
    angle_between,
    axis_rotation,
    head_rotation,
    nearest_rotation,
    skew_vector,
)

JOINTS = ("tilt", "swing", "pan")
PROBE_RAD = 0.15
LIMIT_SLACK_RAD = 0.1  # how far outside its limits the head may be found without a failure
MAX_STILLNESS_TRIES = 10
NOISE_SIGMAS = 5.0
MAX_HEADING_SHIFT_RAD = 0.15  # loose, since magnets bend an IMU's heading
CANDIDATE_PANS_RAD = np.linspace(-np.pi, np.pi, 720, endpoint=False)

Measure = Callable[[Floats], ArrayLike]
Stage = Literal["start", "check", "level", "tilt", "zero", "probe"]
Failure = Literal[
    "stuck_joint",
    "frozen_imu",
    "bad_reading",
    "not_still",
    "outside_limits",
    "inconsistent",
    "wrong_scale",
    "too_uncertain",
]


@dataclass(frozen=True)
class Pose:
    """One row of the iteration table."""

    stage: Stage
    encoders_rad: Floats
    rotation: Floats  # the head in the world: the IMU's mean, projected, with the mounting taken off
    noise_rad: float  # of that mean, about one axis

    @property
    def lean_rad(self) -> float:
        """How far the head is from level."""
        return math.atan2(math.hypot(*self.rotation[2, :2]), self.rotation[2, 2])


class AlignmentError(ValueError):
    """No calibration was found. `failure` names the cause, and `joint` the joint where one is to blame."""

    def __init__(
        self, failure: Failure, explanation: str, history: tuple[Pose, ...], joint: str | None = None
    ) -> None:
        super().__init__(f"{failure}: {explanation}")
        self.failure = failure
        self.history = history
        self.joint = joint


class CheckedNeck:
    """After every move, `offsets` and `heading_rad` are the best fit to all poses so far."""

    def __init__(self, measure: Measure, limits: Floats, mounting: Floats, tolerance_rad: float) -> None:
        self._measure = measure
        self._lower, self._upper = limits.T
        self._mounting = mounting
        self._tolerance_rad = tolerance_rad
        self.poses: list[Pose] = []
        self._visit("start", np.zeros(3))
        # One reading leaves one unknown: each pan implies a tilt and a swing.
        self._candidates = angles_showing(self.ups[0], CANDIDATE_PANS_RAD)
        self._refit()

    @property
    def encoders(self) -> Floats:
        return np.array([pose.encoders_rad for pose in self.poses])

    @property
    def ups(self) -> Floats:
        return np.array([pose.rotation[2] for pose in self.poses])

    @property
    def noise_rad(self) -> float:
        return math.sqrt(np.mean([pose.noise_rad**2 for pose in self.poses]))

    @property
    def allowance_rad(self) -> float:
        """How far one pose may be from where it should be."""
        return math.hypot(NOISE_SIGMAS * self.noise_rad, 2 * self._tolerance_rad)

    def check_directions(self) -> None:
        """Move each joint a little, so that a reversed one or a wrong mounting shows before any long move."""
        # The pan is unknown until the head has leaned, so no direction may be sure to be safe at first.
        steps = self._roomiest_steps()
        first = int(np.abs(steps[:2]).argmax())
        is_first = np.arange(3) == first
        step = math.copysign(np.clip(abs(steps[first]), LIMIT_SLACK_RAD, PROBE_RAD), steps[first])
        self._visit("check", step * is_first)
        self._refit()
        steps = np.clip(self._roomiest_steps(), -PROBE_RAD, PROBE_RAD)
        self.move("check", np.where(is_first, step, steps))

    def move(self, stage: Stage, encoders_rad: Floats) -> None:
        self._visit(stage, np.clip(encoders_rad, *self._safe_range()))
        self._refit()

    def fail(self, failure: Failure, explanation: str, joint: str | None = None) -> NoReturn:
        raise AlignmentError(failure, explanation, tuple(self.poses), joint)

    def _safe_range(self) -> tuple[Floats, Floats]:
        """The encoder angles that are within the limits whichever of the plausible offsets is true."""
        margin = self.allowance_rad
        lower = self._lower + margin - self._plausible.min(axis=0)
        upper = self._upper - margin - self._plausible.max(axis=0)
        here = self.poses[-1].encoders_rad
        return np.where(lower <= upper, lower, here), np.where(lower <= upper, upper, here)

    def _roomiest_steps(self) -> Floats:
        """The longest safe step of each joint from the start."""
        lower, upper = self._safe_range()
        return np.where(upper >= -lower, upper, lower)

    def _refit(self) -> None:
        encoders, ups = self.encoders, self.ups
        misses = np.linalg.norm(up_vector(self._candidates[:, None] + encoders) - ups, axis=2).max(axis=1)
        plausible = misses <= misses.min() + self.allowance_rad
        outside = np.maximum(self._lower - self._candidates, self._candidates - self._upper).max(axis=1)
        possible = plausible & (outside <= LIMIT_SLACK_RAD + self.allowance_rad)
        guess = self._candidates[np.where(possible | ~possible.any(), misses, np.inf).argmin()]
        self.offsets, self.std_per_noise, self.misfits = fit_offsets(encoders, ups, guess)
        if self.misfits.max() > self.allowance_rad:
            self._diagnose(
                "inconsistent", f"a pose is {self.misfits.max():.3f} rad from where the others put it"
            )
        if not possible.any() or self._faces_backwards():
            self._diagnose("outside_limits", "the IMU puts the starting pose outside the joint limits")
        self._fit_heading()
        inside = possible & (outside <= self.allowance_rad)
        self._plausible = self._candidates[inside if inside.any() else possible]

    def _faces_backwards(self) -> bool:
        """With the sensor half a turn round, a pan near one limit passes for one just beyond the other."""
        pan, low, high = self.offsets[2], self._lower[2], self._upper[2]
        doubt_rad = 3 * max(self.noise_rad, self.misfits.max(), 1e-4) * self.std_per_noise[2]
        is_outside = max(low - pan, pan - high) > doubt_rad
        return bool(is_outside and low < pan - math.copysign(math.pi, pan) < high)

    def _fit_heading(self) -> None:
        bodies = (
            np.array([pose.rotation for pose in self.poses]) @ head_rotation(self.encoders + self.offsets).mT
        )
        mean = bodies.mean(axis=0)
        self.heading_rad = math.atan2(mean[1, 0] - mean[0, 1], mean[0, 0] + mean[1, 1])
        self.heading_shifts = skew_vector(axis_rotation(2, -self.heading_rad) @ bodies)[:, 2]
        # Gravity cannot see what the pan of a level head does. The heading can.
        if np.abs(self.heading_shifts).max() > max(MAX_HEADING_SHIFT_RAD, self.allowance_rad):
            shift_rad = np.ptp(self.heading_shifts)
            self._diagnose("inconsistent", f"the body's heading seems to shift by {shift_rad:.2f} rad")

    def _diagnose(self, failure: Failure, explanation: str) -> NoReturn:
        """Move each joint alone, back towards the start: whatever the offsets, the head must follow."""
        if len(self.poses) > 1:
            unmoved = []
            for index, joint in enumerate(JOINTS):
                before = self.poses[-1]
                target = before.encoders_rad.copy()
                target[index] -= math.copysign(PROBE_RAD, target[index] or self.offsets[index])
                self._visit("probe", target)
                if angle_between(before.rotation, self.poses[-1].rotation) < PROBE_RAD / 2:
                    unmoved.append(joint)
            if len(unmoved) == len(JOINTS):
                self.fail(
                    "frozen_imu",
                    "the IMU showed no motion of any joint; it is frozen, or the neck has no power",
                )
            if unmoved:
                self.fail(
                    "stuck_joint", f"the head did not follow the {' and '.join(unmoved)} joint", unmoved[0]
                )
        self.fail(
            failure,
            f"{explanation}; check the sensor's mounting, each joint's direction, scale and limits, "
            "and that the body stands level and still",
        )

    def _visit(self, stage: Stage, encoders_rad: Floats) -> None:
        for _ in range(MAX_STILLNESS_TRIES):
            reading = np.asarray(self._measure(encoders_rad.copy()), dtype=np.float64)
            if reading.shape[-2:] != (3, 3) or reading.size == 0 or not np.isfinite(reading).all():
                self.fail(
                    "bad_reading", f"the IMU must give finite 3×3 matrices (the shape was {reading.shape})"
                )
            samples = reading.reshape(-1, 3, 3)
            mean = samples.mean(axis=0)
            rotation = nearest_rotation(mean)
            turns = skew_vector(rotation.T @ samples)
            if len(samples) >= stillness.MIN_SAMPLES:
                if not stillness.is_still(turns, self._tolerance_rad / 5):
                    continue
                noise_rad = math.sqrt(turns.var(axis=0, ddof=1).mean() / len(samples))
            else:
                # Noise puts six of a mean's nine dimensions off the rotations; an angle averages two entries.
                noise_rad = math.sqrt(np.sum((mean - rotation) ** 2) / 6 / 2)
            if np.linalg.norm(mean - rotation) > 0.5:
                self.fail("bad_reading", "the IMU's mean is far from any rotation matrix")
            self.poses.append(Pose(stage, encoders_rad, rotation @ self._mounting.T, noise_rad))
            return
        self.fail("not_still", f"the head was still moving after {MAX_STILLNESS_TRIES} measurements")
