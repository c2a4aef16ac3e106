"""Finds the neck's encoder offsets and the body's heading from an IMU in the head.

Two small moves show that the neck turns as it should. Broyden's method levels the head, as in Santos (2009),
with safeguards against noise. The head then tilts on purpose, since a level head hides its pan, and one
least-squares fit uses every pose.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hil_calib.checked_neck import JOINTS, NOISE_SIGMAS, CheckedNeck, Measure, Pose
from hil_calib.gravity import fit_scale_errors
from hil_calib.rotation import Floats, finite_array, nearest_rotation

ICUB_MOUNTING = ((-1.0, 0.0, 0.0), (0.0, -1.0, 0.0), (0.0, 0.0, 1.0))
DEFAULT_LIMITS_RAD = ((-1.0, 1.0), (-1.0, 1.0), (-math.pi / 2, math.pi / 2))

N_POSES = 10  # the start, two checks, levelling, at least three tilts, and zero
MAX_LEVELLING_MOVES = 3
MAX_STEP_RAD = 0.5
MIN_SECANT_STEP_RAD = 0.05  # over a shorter step, the secant update would fit the noise
TILT_RAD = 0.55
PAN_RAD = 0.3
MAX_SCALE_ERROR = 0.02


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

    neck = CheckedNeck(measure, limits, nearest_rotation(sensor_axes), tolerance_rad)
    neck.check_directions()
    _level(neck)
    n_tilts = N_POSES - 1 - len(neck.poses)
    for index in range(n_tilts):
        bearing = 2 * math.pi * (index + 0.125) / n_tilts
        angles = (TILT_RAD * math.cos(bearing), TILT_RAD * math.sin(bearing), PAN_RAD * (-1) ** index)
        neck.move("tilt", np.array(angles) - neck.offsets)
    neck.move("zero", -neck.offsets)

    _check_scales(neck)
    return _conclude(neck, max_std_rad)


def _level(neck: CheckedNeck) -> None:
    """Broyden's method on the two horizontal components of gravity."""
    pan_rad = neck.poses[-1].encoders_rad[2] + neck.offsets[2]
    # By tilt and swing, for a level head.
    jacobian = np.array([[-math.cos(pan_rad), math.sin(pan_rad)], [math.sin(pan_rad), math.cos(pan_rad)]])
    for _ in range(MAX_LEVELLING_MOVES):
        before = neck.poses[-1]
        if before.lean_rad < max(3 * neck.noise_rad, 1e-3):
            return
        step = np.linalg.lstsq(jacobian, -before.rotation[2, :2])[0]
        step *= min(1.0, MAX_STEP_RAD / max(math.hypot(*step), 1e-12))
        neck.move("level", before.encoders_rad + np.append(step, 0.0))
        taken = (neck.poses[-1].encoders_rad - before.encoders_rad)[:2]
        if np.linalg.norm(taken) >= MIN_SECANT_STEP_RAD:
            change = neck.ups[-1, :2] - before.rotation[2, :2]
            jacobian += np.outer(change - jacobian @ taken, taken) / (taken @ taken)


def _check_scales(neck: CheckedNeck) -> None:
    """An error of a few per cent fits each pose well enough, yet shifts the offsets."""
    errors, std_per_noise, misfit_rad = fit_scale_errors(neck.encoders, neck.ups, neck.offsets)
    noise_rad = max(neck.noise_rad, misfit_rad)
    for joint, error, std in zip(JOINTS, errors, std_per_noise * noise_rad, strict=True):
        if abs(error) > max(MAX_SCALE_ERROR, (NOISE_SIGMAS + 1) * std):
            neck.fail(
                "wrong_scale", f"the {joint} joint turns {1 + error:.2f} times what its encoder says", joint
            )


def _conclude(neck: CheckedNeck, max_std_rad: float) -> HeadAlignment:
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

    return HeadAlignment(
        offsets_rad=offsets,
        offsets_std_rad=offsets_std,
        heading_rad=neck.heading_rad,
        # An error in pan turns the heading the other way by about as much.
        heading_std_rad=math.hypot(neck.heading_shifts.std(ddof=1) / math.sqrt(n_poses), offsets_std[2]),
        noise_rad=neck.noise_rad,
        misfit_rad=misfit_rad,
        history=tuple(neck.poses),
    )
