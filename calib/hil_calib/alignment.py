"""Finds the neck's encoder offsets and the body's heading from an IMU in the head.

A small move of each joint shows that the neck turns as it should. Broyden's method levels the head, as in
Santos (2009), with safeguards against noise. The head then tilts on purpose, since a level head hides its pan, and
one least-squares fit uses every pose.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hil_calib.chain import LEAST_SINE, TILT_SWING_PAN, UP, Chain
from hil_calib.checked_neck import CheckedNeck, SetLimits
from hil_calib.diagnosis import wiring_cause
from hil_calib.evidence import LAST, Description
from hil_calib.gravity import fit_offsets
from hil_calib.hypotheses import AS_DESCRIBED
from hil_calib.poses import Measure, Pose
from hil_calib.rotation import (
    Floats,
    angle_about,
    finite_array,
    nearest_rotation,
    rotation_about,
    skew_vector,
)

MAX_JOINTS = 3  # each further one multiplies the wirings to be told apart by eight or more
MOUNTING_TOLERANCE = 0.01  # entries that are written with two decimals must pass
IDENTITY = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))
DEFAULT_LIMITS_RAD = ((-1.0, 1.0), (-1.0, 1.0), (-math.pi / 2, math.pi / 2))

MAX_LEVELLING_MOVES = 3  # the head need only be roughly level, since the offsets come from the final fit
MAX_STEP_RAD = 0.5  # beyond this, the Jacobian of a level head predicts poorly
MIN_SECANT_STEP_RAD = 0.05  # over a shorter step, the secant update would fit the noise
ROOM_STEP_RAD = 0.3  # long enough that four such moves leave a tenth of the probes' uncertainty
ROOM_SIGNS = np.array([[1, 1, 1], [-1, 1, -1], [-1, -1, 1], [1, -1, -1]])  # no two joints move alike
MIN_LEANS = 4  # two with the pan to each side
SURE_SHARE = 0.4  # of max_std_rad: leaning goes on until then, since the final fit has gravity alone
MAX_MOVES_PER_STAGE = 25  # narrow limits take many: the moves are short, and grow only as the margins shrink
TILT_RAD = 0.55  # gravity shows the pan by the sine of the lean; more would not fit within usual limits
LAST_RAD = 0.6  # to either side; only the last joint's travel tells a tilted sensor from a tilted head
HIDDEN_PAN_RAD = 0.3  # to either side; enough that five poses show a sensor that is turned against the gyro
BEARING_STEP_RAD = math.pi * (3 - math.sqrt(5))  # the golden angle spreads any number of leans evenly


@dataclass(frozen=True)
class HeadAlignment:
    """The result of `align_head`. Uncertainties are one standard deviation.

    Attributes
    ----------
    offsets_rad, offsets_std_rad : ndarray, shape (n_joints,)
        The true angles are the encoders' readings plus these offsets.
    names : tuple of str
        The joints', from the body to the head.
    unmeasured : tuple of str
        The pan's name, if it is the first joint. Gravity never shows it, so its offset is the middle of
        `start_pan_rad`, or zero.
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
    names: tuple[str, ...]
    unmeasured: tuple[str, ...]

    @property
    def n_moves(self) -> int:
        return len(self.history) - 1


def align_head(
    measure: Measure,
    *,
    axes: ArrayLike = TILT_SWING_PAN,
    names: Sequence[str] | None = None,
    limits_rad: ArrayLike = DEFAULT_LIMITS_RAD,
    mounting: ArrayLike = IDENTITY,
    start_pan_rad: tuple[float, float] | None = None,
    start_last_rad: tuple[float, float] | None = None,
    tolerance_rad: float = 0.01,
    max_std_rad: float = 0.02,
    set_limits: SetLimits | None = None,
) -> HeadAlignment:
    """Calibrate a neck of one to three hinges whose encoders read zero where it stands.

    It ends level, with the last joint as near to its true zero as is sure to be safe.

    Parameters
    ----------
    measure : callable
        Moves to the given encoder angles and returns the IMU's 3×3 orientation there: its mean, or the
        stack of its samples. Given a stack, the pose is measured again until the head is still.
        It may return a `Measurement`, which adds what the encoders and a second gyro saw.
    axes : array_like, shape (n_joints, 3), default y, x and z
        Each joint's axis while every true angle is zero, from the body to the head, with z up. The head's
        coordinates are then the body's.
    names : sequence of str, optional
        The joints' names in messages. By default they are tilt, swing and pan, after their axes.
    limits_rad : array_like, shape (n_joints, 2), default ±1, ±1 and ±π/2
        The lowest and highest true angle of each joint.
    mounting : array_like, shape (3, 3), default the identity
        The sensor's axes in head coordinates, as columns.
    start_pan_rad : (float, float), optional
        The lowest and highest that the true pan can be at the start. If the pan is the last joint, this is
        `start_last_rad`. If it is the first, this gives its offset.
    start_last_rad : (float, float), optional
        The same for the last joint. The IMU's angle must lie between them, since a sensor that is turned about
        that axis shows in no other way. If left out, the IMU must agree with the second gyro, or without one
        find the joint within 45° of its zero.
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
    chain = Chain(axes, names)
    require_alignable(chain)
    limits = finite_array(limits_rad, (len(chain), 2), "the limits")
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
    for start in (start_pan_rad, start_last_rad):
        if start is not None and not (
            np.shape(start) == (2,) and -math.inf < start[0] <= start[1] < math.inf
        ):
            raise ValueError("a starting range must be two finite angles: the lowest, then the highest")
    if start_pan_rad is not None and not chain.hides_pan:
        if chain.pan != len(chain) - 1 or start_last_rad is not None:
            raise ValueError(f"this neck needs no starting pan; state the starting {chain.names[LAST]} alone")
        start_pan_rad, start_last_rad = None, start_pan_rad

    description = Description(
        chain=chain,
        limits_rad=limits,
        mounting=nearest_rotation(sensor_axes),
        start_last_rad=start_last_rad,
        hidden_pan_rad=(0.0, 0.0) if start_pan_rad is None else start_pan_rad,
        tolerance_rad=tolerance_rad,
    )
    neck = CheckedNeck(measure, description, set_limits)
    _make_room(neck)
    _level(neck)
    _lean(neck, max_std_rad)
    neck.move("zero", -neck.offsets)
    return _conclude(neck, max_std_rad)


def require_alignable(chain: Chain) -> None:
    """Raise ValueError if no motion of this neck would show its zero."""
    if len(chain) > MAX_JOINTS:
        raise ValueError(f"at most {MAX_JOINTS} joints can be calibrated together, not {len(chain)}")
    if chain.hides_pan and len(chain) == 1:
        raise ValueError(f"gravity cannot show the zero of {chain.names[0]}, whose axis stands upright")
    sines = np.linalg.norm(np.cross(chain.axes[:-1], chain.axes[1:]), axis=1)
    for joint in np.flatnonzero(sines < LEAST_SINE):
        first, second = chain.names[joint : joint + 2]
        raise ValueError(f"gravity shows only the sum of {first} and {second}, whose axes are parallel")


def _make_room(neck: CheckedNeck) -> None:
    """Move each joint to and fro, as near to level as may be, until enough is known that the level pose is safe."""
    for index in range(MAX_MOVES_PER_STAGE):
        level, (lower, upper) = -neck.offsets, neck.safe_range()
        if ((lower <= level) & (level <= upper))[:LAST].all():
            return
        signs = ROOM_SIGNS[index % len(ROOM_SIGNS), : len(level)]
        neck.move("check", _sparing_pan(neck, np.clip(level, lower, upper) + ROOM_STEP_RAD * signs))


def _sparing_pan(neck: CheckedNeck, target_rad: Floats) -> Floats:
    """A hidden pan's zero is taken on trust, and its moves blur the heading, so it stays near its start.

    It moves only while the check against the gyro still needs turns across the last axis.
    """
    if neck.chain.hides_pan:
        reach_rad = 0.0 if neck.evidence.is_turn_checked else HIDDEN_PAN_RAD
        target_rad[0] = np.clip(target_rad[0] + neck.offsets[0], -reach_rad, reach_rad)
    return target_rad


def _level(neck: CheckedNeck) -> None:
    """Level the head by Broyden's method on the two horizontal components of gravity. The pan stays."""
    is_pan = np.arange(len(neck.chain)) == neck.chain.pan
    level_rad = is_pan * (neck.poses[-1].encoders_rad + neck.offsets)
    jacobian = neck.chain.up_jacobian(level_rad)[:2, ~is_pan]
    for _ in range(MAX_LEVELLING_MOVES):
        before = neck.poses[-1]
        if before.lean_rad < max(3 * neck.noise_rad, 1e-3):  # a further step would follow the noise
            return
        step = np.zeros(len(is_pan))
        step[~is_pan] = np.linalg.lstsq(jacobian, -before.rotation[2, :2])[0]
        step *= min(1.0, MAX_STEP_RAD / max(math.hypot(*step), 1e-12))
        neck.move("level", before.encoders_rad + step)
        taken = (neck.poses[-1].encoders_rad - before.encoders_rad)[~is_pan]
        if np.linalg.norm(taken) >= MIN_SECANT_STEP_RAD:
            change = neck.ups[-1, :2] - before.rotation[2, :2]
            jacobian += np.outer(change - jacobian @ taken, taken) / (taken @ taken)


def _lean(neck: CheckedNeck, max_std_rad: float) -> None:
    """Lean in one direction after another, and turn the last joint to and fro, until no mistake could hide."""
    chain, last = neck.chain, neck.chain.names[LAST]
    for index in range(MAX_MOVES_PER_STAGE):
        evidence = neck.evidence
        is_sure = evidence.fits.start_std_rad[AS_DESCRIBED].max() <= SURE_SHARE * max_std_rad
        if (
            index >= MIN_LEANS
            and is_sure
            and evidence.is_mounting_checked
            and not len(evidence.open_alternatives)
        ):
            return
        bearing = math.pi / 4 + index * BEARING_STEP_RAD
        target = -neck.offsets
        target[:LAST] += TILT_RAD * np.array([math.cos(bearing), math.sin(bearing)])[: len(chain) - 1]
        if index >= MIN_LEANS // 2:  # by now, a side that has no room will not gain any
            lower, upper = neck.safe_range()
            target[LAST] = min(max(target[LAST], lower[LAST] + LAST_RAD), upper[LAST] - LAST_RAD)
        target[LAST] += LAST_RAD * (-1) ** index
        neck.move("tilt", _sparing_pan(neck, target))

    if not neck.evidence.is_mounting_checked:
        neck.fail(
            "too_uncertain",
            "no move was sure to be safe that is long enough to check the mounting; "
            f"turn the {last} towards its zero, state the starting {last}, or average more samples",
        )
    for row in neck.evidence.open_alternatives:
        _, alternative = wiring_cause(neck.evidence.fits.wirings[row], chain.names)
        neck.fail(
            "unconfirmed_pan",
            f"the poses fit as well if {alternative.explanation}; "
            f"turn the {last} to within 45° of its zero, or state the starting {last} more closely",
            last,
        )


def _conclude(neck: CheckedNeck, max_std_rad: float) -> HeadAlignment:
    """The offsets come from gravity alone, so a disturbed magnetometer affects only the heading."""
    chain, n_poses = neck.chain, len(neck.poses)
    offsets, std_per_noise, misfits = fit_offsets(chain, neck.encoders, neck.ups, neck.offsets)
    misfit_rad = math.sqrt(np.sum(misfits**2) / (2 * n_poses - np.count_nonzero(std_per_noise)))
    offsets_std = max(neck.noise_rad, misfit_rad) * std_per_noise
    if offsets_std.max() > max_std_rad:
        joint = chain.names[offsets_std.argmax()]
        neck.fail(
            "too_uncertain",
            f"the {joint} offset is known only to {offsets_std.max():.3f} rad; "
            "average more samples or allow wider limits",
            joint,
        )

    offsets_std[0] += np.ptp(neck.evidence.description.hidden_pan_rad) / math.sqrt(12)  # of an even spread
    bodies = np.array([pose.rotation for pose in neck.poses]) @ chain.rotation(neck.encoders + offsets).mT
    heading_rad = float(angle_about(UP, bodies.mean(axis=0)))
    heading_shifts = skew_vector(rotation_about(UP, -heading_rad) @ bodies)[:, 2]
    return HeadAlignment(
        offsets_rad=offsets,
        offsets_std_rad=offsets_std,
        heading_rad=heading_rad,
        # An error in pan turns the heading the other way by about as much.
        heading_std_rad=math.hypot(
            heading_shifts.std(ddof=1) / math.sqrt(n_poses), offsets_std[chain.pan or 0]
        ),
        noise_rad=neck.noise_rad,
        misfit_rad=misfit_rad,
        history=tuple(neck.poses),
        names=chain.names,
        unmeasured=chain.names[: chain.hides_pan],
    )
