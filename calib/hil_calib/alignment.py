"""Finds the neck's encoder offsets and the body's heading from an IMU in the head.

Broyden's method levels the head, as in Santos (2009), with safeguards against noise. The head then
tilts on purpose, since a level head hides its pan, and one least-squares fit uses every pose.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from hil_calib import stillness
from hil_calib.gravity import angles_showing, fit_offsets, fit_scale_errors, up_vector
from hil_calib.rotation import (
    Floats,
    angle_between,
    axis_rotation,
    finite_array,
    head_rotation,
    nearest_rotation,
    skew_vector,
)

JOINTS = ("tilt", "swing", "pan")
ICUB_MOUNTING = ((-1.0, 0.0, 0.0), (0.0, -1.0, 0.0), (0.0, 0.0, 1.0))
DEFAULT_LIMITS_RAD = ((-1.0, 1.0), (-1.0, 1.0), (-math.pi / 2, math.pi / 2))

N_POSES = 10  # the start, levelling, at least three tilts, and zero
MAX_LEVELLING_MOVES = 5
MAX_STEP_RAD = 0.5
MIN_SECANT_STEP_RAD = 0.05  # over a shorter step, the secant update would fit the noise
TILT_RAD = 0.55
PAN_RAD = 0.3
PROBE_RAD = 0.15
LIMIT_SLACK_RAD = 0.1  # how far outside its limits the head may be found without a failure
MAX_STILLNESS_TRIES = 10
NOISE_SIGMAS = 5.0
MAX_SCALE_ERROR = 0.02
MAX_HEADING_SHIFT_RAD = 0.15  # loose, since magnets bend an IMU's heading
CANDIDATE_PANS_RAD = np.linspace(-np.pi, np.pi, 720, endpoint=False)

Measure = Callable[[Floats], ArrayLike]
Stage = Literal["start", "level", "tilt", "zero", "probe"]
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


@dataclass(frozen=True)
class HeadAlignment:
    """True angles are encoder readings plus `offsets_rad`. Uncertainties are one standard deviation."""

    offsets_rad: Floats  # tilt, swing, pan
    offsets_std_rad: Floats
    heading_rad: float  # of the body, about the vertical of the IMU's world frame
    heading_std_rad: float
    noise_rad: float  # of one pose's mean, as measured
    misfit_rad: float  # what the fit leaves, on the same scale
    history: tuple[Pose, ...]

    @property
    def n_moves(self) -> int:
        return len(self.history) - 1


class AlignmentError(ValueError):
    """No calibration was found. `failure` names the cause, and `joint` the joint where one is to blame."""

    def __init__(
        self, failure: Failure, explanation: str, history: tuple[Pose, ...], joint: str | None = None
    ) -> None:
        super().__init__(f"{failure}: {explanation}")
        self.failure = failure
        self.history = history
        self.joint = joint


def align_head(
    measure: Measure,
    *,
    limits_rad: ArrayLike = DEFAULT_LIMITS_RAD,
    mounting: ArrayLike = ICUB_MOUNTING,
    tolerance_rad: float = 0.01,
    max_std_rad: float = 0.02,
) -> HeadAlignment:
    """Calibrate a tilt, swing and pan neck whose encoders read zero where it stands. It ends at true zero.

    Parameters
    ----------
    measure
        Moves to the given encoder angles and returns the IMU's 3×3 orientation there: its mean, or the
        stack of its samples. Given a stack, the pose is measured again until the head is still.
    limits_rad
        The lowest and highest true angle of each joint.
    mounting
        The sensor's axes in head coordinates, as columns. The default is the iCub's: half a turn about z.
    tolerance_rad
        The RMS error to expect beyond noise, from the IMU's static accuracy and the neck's play.
    max_std_rad
        The largest uncertainty of an offset that still counts as a calibration.

    Raises
    ------
    AlignmentError
        When the readings do not prove a calibration.
    """
    limits = finite_array(limits_rad, (3, 2), "the limits")
    if limits.ndim != 2 or (limits[:, 0] >= 0).any() or (limits[:, 1] <= 0).any():
        raise ValueError("each joint needs a lower limit below zero and an upper limit above it")
    sensor_axes = finite_array(mounting, (3, 3), "the mounting")
    if sensor_axes.ndim != 2 or np.abs(nearest_rotation(sensor_axes) - sensor_axes).max() > 0.01:
        raise ValueError("the mounting must be a rotation matrix")
    if not (0 < tolerance_rad < math.inf and max_std_rad > 0):
        raise ValueError("tolerance_rad and max_std_rad must be positive")

    neck = _Neck(measure, limits, nearest_rotation(sensor_axes), tolerance_rad)
    _level(neck)
    n_tilts = N_POSES - 1 - len(neck.poses)
    for index in range(n_tilts):
        bearing = 2 * math.pi * (index + 0.125) / n_tilts
        angles = (TILT_RAD * math.cos(bearing), TILT_RAD * math.sin(bearing), PAN_RAD * (-1) ** index)
        neck.move("tilt", np.array(angles) - neck.offsets)
    neck.move("zero", -neck.offsets)

    _check_scales(neck)
    return _conclude(neck, max_std_rad)


class _Neck:
    """Moves the head within its limits, and checks every new pose against all the others."""

    def __init__(self, measure: Measure, limits: Floats, mounting: Floats, tolerance_rad: float) -> None:
        self._measure = measure
        self._lower, self._upper = limits.T
        self._mounting = mounting
        self._tolerance_rad = tolerance_rad
        self.poses: list[Pose] = []
        self._visit("start", np.zeros(3))
        # One reading leaves one unknown: each pan implies a tilt and a swing.
        self._candidates = angles_showing(self.ups[0], CANDIDATE_PANS_RAD)
        self._narrow_candidates()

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

    def move(self, stage: Stage, encoders_rad: Floats) -> None:
        target = np.clip(encoders_rad, *self._safe_range())
        if len(self.poses) == 1 and np.linalg.norm(target) < MIN_SECANT_STEP_RAD:
            # No direction is sure to be safe until some move has shown the pan.
            target = np.clip(encoders_rad, -LIMIT_SLACK_RAD, LIMIT_SLACK_RAD)
        self._visit(stage, target)
        self._narrow_candidates()

    def fail(self, failure: Failure, explanation: str, joint: str | None = None) -> NoReturn:
        raise AlignmentError(failure, explanation, tuple(self.poses), joint)

    def _safe_range(self) -> tuple[Floats, Floats]:
        """The encoder angles that are within the limits whichever of the plausible offsets is true."""
        margin = self.allowance_rad
        lower = self._lower + margin - self._plausible.min(axis=0)
        upper = self._upper - margin - self._plausible.max(axis=0)
        here = self.poses[-1].encoders_rad
        return np.where(lower <= upper, lower, here), np.where(lower <= upper, upper, here)

    def _narrow_candidates(self) -> None:
        encoders, ups = self.encoders, self.ups
        misses = np.linalg.norm(up_vector(self._candidates[:, None] + encoders) - ups, axis=2).max(axis=1)
        plausible = misses <= misses.min() + self.allowance_rad
        outside = np.maximum(self._lower - self._candidates, self._candidates - self._upper).max(axis=1)
        possible = plausible & (outside <= LIMIT_SLACK_RAD + self.allowance_rad)
        guess = self._candidates[np.where(possible | ~possible.any(), misses, np.inf).argmin()]
        self.offsets, self.std_per_noise, self.misfits = fit_offsets(encoders, ups, guess)
        if self.misfits.max() > self.allowance_rad:
            self.diagnose(
                "inconsistent", f"a pose is {self.misfits.max():.3f} rad from where the others put it"
            )
        if not possible.any():
            self.diagnose("outside_limits", "the IMU puts the starting pose outside the joint limits")
        inside = possible & (outside <= self.allowance_rad)
        self._plausible = self._candidates[inside if inside.any() else possible]

    def diagnose(self, failure: Failure, explanation: str) -> NoReturn:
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


def _level(neck: _Neck) -> None:
    """Broyden's method on the two horizontal components of gravity."""
    jacobian = _level_jacobian(0.0)
    for _ in range(MAX_LEVELLING_MOVES):
        before = neck.poses[-1]
        if before.lean_rad < max(3 * neck.noise_rad, 1e-3):
            return
        step = np.linalg.lstsq(jacobian, -before.rotation[2, :2])[0]
        step *= min(1.0, MAX_STEP_RAD / max(math.hypot(*step), 1e-12))
        neck.move("level", before.encoders_rad + np.append(step, 0.0))
        taken = (neck.poses[-1].encoders_rad - before.encoders_rad)[:2]
        if np.linalg.norm(taken) < MIN_SECANT_STEP_RAD:
            continue
        if neck.poses[-1].lean_rad > before.lean_rad:
            jacobian = _level_jacobian(neck.offsets[2])  # the pan is far from zero: start again
        else:
            change = neck.ups[-1, :2] - before.rotation[2, :2]
            jacobian += np.outer(change - jacobian @ taken, taken) / (taken @ taken)


def _level_jacobian(pan_rad: float) -> Floats:
    """Of gravity's horizontal components by tilt and swing, for a level head."""
    return np.array([[-math.cos(pan_rad), math.sin(pan_rad)], [math.sin(pan_rad), math.cos(pan_rad)]])


def _check_scales(neck: _Neck) -> None:
    """An error of a few per cent fits each pose well enough, yet shifts the offsets."""
    errors, std_per_noise, misfit_rad = fit_scale_errors(neck.encoders, neck.ups, neck.offsets)
    noise_rad = max(neck.noise_rad, misfit_rad)
    for joint, error, std in zip(JOINTS, errors, std_per_noise * noise_rad, strict=True):
        if abs(error) > max(MAX_SCALE_ERROR, (NOISE_SIGMAS + 1) * std):
            neck.fail(
                "wrong_scale", f"the {joint} joint turns {1 + error:.2f} times what its encoder says", joint
            )


def _conclude(neck: _Neck, max_std_rad: float) -> HeadAlignment:
    n_poses = len(neck.poses)
    misfit_rad = math.sqrt(np.sum(neck.misfits**2) / (2 * n_poses - 3))
    offsets = (neck.offsets + np.pi) % (2 * np.pi) - np.pi
    offsets_std = max(neck.noise_rad, misfit_rad) * neck.std_per_noise
    if offsets_std.max() > max_std_rad:
        joint = JOINTS[offsets_std.argmax()]
        neck.fail(
            "too_uncertain",
            f"the {joint} offset is known only to {offsets_std.max():.3f} rad; "
            "average more samples or allow wider limits",
            joint,
        )

    bodies = np.array([pose.rotation for pose in neck.poses]) @ head_rotation(neck.encoders + offsets).mT
    mean_body = bodies.mean(axis=0)
    heading = math.atan2(mean_body[1, 0] - mean_body[0, 1], mean_body[0, 0] + mean_body[1, 1])
    shifts = skew_vector(axis_rotation(2, -heading) @ bodies)[:, 2]
    # Gravity cannot see a pan that sticks on the last move, to level. The heading can.
    if np.abs(shifts).max() > max(MAX_HEADING_SHIFT_RAD, neck.allowance_rad):
        neck.diagnose("inconsistent", f"the body's heading seems to shift by {np.ptp(shifts):.2f} rad")
    return HeadAlignment(
        offsets_rad=offsets,
        offsets_std_rad=offsets_std,
        heading_rad=heading,
        # An error in pan turns the heading the other way by about as much.
        heading_std_rad=math.hypot(shifts.std(ddof=1) / math.sqrt(n_poses), offsets_std[2]),
        noise_rad=neck.noise_rad,
        misfit_rad=misfit_rad,
        history=tuple(neck.poses),
    )
