"""Finds the neck's encoder offsets and the body's heading from an IMU in the head.

Three small moves show that the neck turns as it should. Broyden's method levels the head, as in Santos (2009),
with safeguards against noise. The head then tilts on purpose, since a level head hides its pan, and one
least-squares fit uses every pose.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hil_calib.checked_neck import CheckedNeck, SetLimits
from hil_calib.diagnosis import wiring_cause
from hil_calib.evidence import Description
from hil_calib.gravity import fit_offsets
from hil_calib.hypotheses import WIRINGS
from hil_calib.poses import JOINTS, PAN, Measure, Pose
from hil_calib.rotation import (
    Floats,
    axis_rotation,
    finite_array,
    head_rotation,
    nearest_rotation,
    skew_vector,
    turn_about_z,
)

MOUNTING_TOLERANCE = 0.01  # entries that are written with two decimals must pass
IDENTITY = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))
DEFAULT_LIMITS_RAD = ((-1.0, 1.0), (-1.0, 1.0), (-math.pi / 2, math.pi / 2))

MAX_LEVELLING_MOVES = 3  # the head need only be roughly level, since the offsets come from the final fit
MAX_STEP_RAD = 0.5  # beyond this, the Jacobian of a level head predicts poorly
MIN_SECANT_STEP_RAD = 0.05  # over a shorter step, the secant update would fit the noise
ROOM_STEP_RAD = 0.3  # long enough that four such moves leave a tenth of the probes' uncertainty
ROOM_SIGNS = np.array([[1, 1, 1], [-1, 1, -1], [-1, -1, 1], [1, -1, -1]])  # no two joints move alike
MIN_LEANS = 4  # two with the pan to each side
MAX_MOVES_PER_STAGE = 25  # narrow limits take many: the moves are short, and grow only as the margins shrink
TILT_RAD = 0.55  # gravity shows the pan by the sine of the lean; more would not fit within usual limits
PAN_RAD = 0.6  # to either side; only the pan's travel tells a tilted sensor from a tilted head
BEARING_STEP_RAD = math.pi * (3 - math.sqrt(5))  # the golden angle spreads any number of leans evenly


@dataclass(frozen=True)
class HeadAlignment:
    """The result of `align_head`. Uncertainties are one standard deviation.

    Attributes
    ----------
    offsets_rad, offsets_std_rad : ndarray, shape (3,)
        The true tilt, swing and pan are the encoders' readings plus these offsets.
    heading_rad, heading_std_rad : float
        The body's heading, about the vertical of the IMU's world frame.
    noise_rad : float
        The measured noise of one pose's mean.
    misfit_rad : float
        What the fit leaves, on the same scale. The uncertainties use the larger of the two.
    history : tuple of Pose
        Every pose that was measured, beginning with the start.
    n_moves : int
    """

    offsets_rad: Floats
    offsets_std_rad: Floats
    heading_rad: float
    heading_std_rad: float
    noise_rad: float
    misfit_rad: float
    history: tuple[Pose, ...]

    @property
    def n_moves(self) -> int:
        return len(self.history) - 1


def align_head(
    measure: Measure,
    *,
    limits_rad: ArrayLike = DEFAULT_LIMITS_RAD,
    mounting: ArrayLike = IDENTITY,
    start_pan_rad: tuple[float, float] | None = None,
    tolerance_rad: float = 0.01,
    max_std_rad: float = 0.02,
    set_limits: SetLimits | None = None,
) -> HeadAlignment:
    """Calibrate a tilt, swing and pan neck whose encoders read zero where it stands.

    It ends level, with the pan as near to its true zero as is sure to be safe.

    Parameters
    ----------
    measure : callable
        Moves to the given encoder angles and returns the IMU's 3×3 orientation there: its mean, or the
        stack of its samples. Given a stack, the pose is measured again until the head is still.
        It may return a `Measurement`, which adds what the encoders and a second gyro saw.
    limits_rad : array_like, shape (3, 2), default ±1, ±1 and ±π/2
        The lowest and highest true angle of each joint.
    mounting : array_like, shape (3, 3), default the identity
        The sensor's axes in head coordinates, as columns.
    start_pan_rad : (float, float), optional
        The lowest and highest that the true pan can be at the start. The IMU's pan must lie between them,
        since a sensor that is turned about the pan axis shows in no other way. If left out, the IMU must
        agree with the second gyro, or without one find the pan within 45° of its zero.
    tolerance_rad : float, default 0.01
        The RMS error to expect beyond noise, from the IMU's static accuracy and the neck's play.
    max_std_rad : float, default 0.02
        The largest uncertainty of an offset that still counts as a calibration.
    set_limits : callable, optional
        Is given the lowest and the highest encoder angles that are allowed, before each move.

    Returns
    -------
    HeadAlignment

    Raises
    ------
    AlignmentError
        When the readings do not prove a calibration.
    """
    limits = finite_array(limits_rad, (3, 2), "the limits")
    if limits.ndim != 2 or (limits[:, 0] >= 0).any() or (limits[:, 1] <= 0).any():
        raise ValueError("each joint needs a lower limit below zero and an upper limit above it")
    sensor_axes = finite_array(mounting, (3, 3), "the mounting")
    if (
        sensor_axes.ndim != 2
        or np.abs(nearest_rotation(sensor_axes) - sensor_axes).max() > MOUNTING_TOLERANCE
    ):
        raise ValueError("the mounting must be a rotation matrix")
    if not (0 < tolerance_rad < math.inf and max_std_rad > 0):
        raise ValueError("tolerance_rad and max_std_rad must be positive")
    if start_pan_rad is not None and not (
        np.shape(start_pan_rad) == (2,) and -math.inf < start_pan_rad[0] <= start_pan_rad[1] < math.inf
    ):
        raise ValueError("the starting pan must be two finite angles: the lowest, then the highest")

    description = Description(
        limits_rad=limits,
        mounting=nearest_rotation(sensor_axes),
        start_pan_rad=start_pan_rad,
        tolerance_rad=tolerance_rad,
    )
    neck = CheckedNeck(measure, description, set_limits)
    _make_room(neck)
    _level(neck)
    _lean(neck)
    neck.move("zero", -neck.offsets)
    return _conclude(neck, max_std_rad)


def _make_room(neck: CheckedNeck) -> None:
    """Move each joint to and fro, as near to level as may be, until enough is known that the level pose is safe."""
    for index in range(MAX_MOVES_PER_STAGE):
        level, (lower, upper) = -neck.offsets, neck.safe_range()
        if ((lower <= level) & (level <= upper))[:PAN].all():
            return
        neck.move("check", np.clip(level, lower, upper) + ROOM_STEP_RAD * ROOM_SIGNS[index % len(ROOM_SIGNS)])


def _level(neck: CheckedNeck) -> None:
    """Level the head by Broyden's method on the two horizontal components of gravity."""
    pan_rad = neck.poses[-1].encoders_rad[2] + neck.offsets[2]
    # By tilt and swing, for a level head.
    jacobian = np.array([[-math.cos(pan_rad), math.sin(pan_rad)], [math.sin(pan_rad), math.cos(pan_rad)]])
    for _ in range(MAX_LEVELLING_MOVES):
        before = neck.poses[-1]
        if before.lean_rad < max(3 * neck.noise_rad, 1e-3):  # a further step would follow the noise
            return
        step = np.linalg.lstsq(jacobian, -before.rotation[2, :2])[0]
        step *= min(1.0, MAX_STEP_RAD / max(math.hypot(*step), 1e-12))
        neck.move("level", before.encoders_rad + np.append(step, 0.0))
        taken = (neck.poses[-1].encoders_rad - before.encoders_rad)[:2]
        if np.linalg.norm(taken) >= MIN_SECANT_STEP_RAD:
            change = neck.ups[-1, :2] - before.rotation[2, :2]
            jacobian += np.outer(change - jacobian @ taken, taken) / (taken @ taken)


def _lean(neck: CheckedNeck) -> None:
    """Lean in one direction after another, and pan to and fro, until no mistake could have stayed hidden."""
    for index in range(MAX_MOVES_PER_STAGE):
        if (
            index >= MIN_LEANS
            and neck.evidence.is_mounting_checked
            and not len(neck.evidence.open_alternatives)
        ):
            return
        bearing = math.pi / 4 + index * BEARING_STEP_RAD
        target = TILT_RAD * np.array([math.cos(bearing), math.sin(bearing), 0]) - neck.offsets
        if index >= MIN_LEANS // 2:  # by now, a side that has no room will not gain any
            lower, upper = neck.safe_range()
            target[PAN] = min(max(target[PAN], lower[PAN] + PAN_RAD), upper[PAN] - PAN_RAD)
        target[PAN] += PAN_RAD * (-1) ** index
        neck.move("tilt", target)

    if not neck.evidence.is_mounting_checked:
        neck.fail(
            "too_uncertain",
            "no move was sure to be safe that is long enough to check the mounting; "
            "turn the pan towards its zero, state the starting pan, or average more samples",
        )
    for row in neck.evidence.open_alternatives:
        _, alternative = wiring_cause(WIRINGS[neck.evidence.fits.hypotheses[row]])
        neck.fail(
            "unconfirmed_pan",
            f"the poses fit as well if {alternative.explanation}; "
            "turn the pan to within 45° of its zero, or state the starting pan more closely",
            "pan",
        )


def _conclude(neck: CheckedNeck, max_std_rad: float) -> HeadAlignment:
    """The offsets come from gravity alone, so a disturbed magnetometer affects only the heading."""
    n_poses = len(neck.poses)
    offsets, std_per_noise, misfits = fit_offsets(neck.encoders, neck.ups, neck.offsets)
    misfit_rad = math.sqrt(np.sum(misfits**2) / (2 * n_poses - 3))
    offsets_std = max(neck.noise_rad, misfit_rad) * std_per_noise
    if offsets_std.max() > max_std_rad:
        joint = JOINTS[offsets_std.argmax()]
        neck.fail(
            "too_uncertain",
            f"the {joint} offset is known only to {offsets_std.max():.3f} rad; "
            "average more samples or allow wider limits",
            joint,
        )

    bodies = np.array([pose.rotation for pose in neck.poses]) @ head_rotation(neck.encoders + offsets).mT
    heading_rad = float(turn_about_z(bodies.mean(axis=0)))
    heading_shifts = skew_vector(axis_rotation(2, -heading_rad) @ bodies)[:, 2]
    return HeadAlignment(
        offsets_rad=offsets,
        offsets_std_rad=offsets_std,
        heading_rad=heading_rad,
        # An error in pan turns the heading the other way by about as much.
        heading_std_rad=math.hypot(heading_shifts.std(ddof=1) / math.sqrt(n_poses), offsets_std[2]),
        noise_rad=neck.noise_rad,
        misfit_rad=misfit_rad,
        history=tuple(neck.poses),
    )
