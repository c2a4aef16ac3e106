"""What is measured at each pose of an alignment, and how an alignment fails."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from numpy.typing import ArrayLike

from hil_calib.rotation import Floats

NOISE_SIGMAS = 5.0  # an alignment makes some hundred comparisons, and none may fail by chance

Stage = Literal["start", "check", "level", "tilt", "zero", "probe"]
Failure = Literal[
    "stuck_joint",
    "frozen_imu",
    "bad_reading",
    "not_still",
    "outside_limits",
    "wrong_mounting",
    "reversed_joint",
    "swapped_joints",
    "unconfirmed_pan",
    "inconsistent",
    "wrong_scale",
    "too_uncertain",
]


@dataclass(frozen=True)
class Measurement:
    """What `measure` may return in place of the IMU's orientation alone.

    Parameters
    ----------
    rotations : array_like, shape (3, 3) or (n, 3, 3)
        The IMU's mean, or the stack of its samples.
    encoders_rad : ndarray, shape (n_joints,), optional
        Where the joints really stood. If left out, they are taken to have reached their target.
    gyro_turn_rad : ndarray, shape (3,), optional
        A second sensor's rotation vector since the last pose, in the head's axes.
    """

    rotations: ArrayLike
    encoders_rad: Floats | None = None
    gyro_turn_rad: Floats | None = None


Measure = Callable[[Floats], ArrayLike | Measurement]


@dataclass(frozen=True)
class Pose:
    """One measured pose of an alignment.

    Attributes
    ----------
    stage : {"start", "check", "level", "tilt", "zero", "probe"}
        The part of the alignment that moved there.
    encoders_rad : ndarray, shape (n_joints,)
    rotation : ndarray, shape (3, 3)
        The head in the world: the IMU's mean, projected, with the mounting taken off.
    noise_rad : float
        The noise of that mean, about one axis.
    gyro_turn_rad : ndarray, shape (3,), or None
        As in `Measurement`.
    lean_rad : float
        How far the head is from level.
    """

    stage: Stage
    encoders_rad: Floats
    rotation: Floats
    noise_rad: float
    gyro_turn_rad: Floats | None = None

    @property
    def lean_rad(self) -> float:
        """How far the head is from level."""
        return math.atan2(math.hypot(*self.rotation[2, :2]), self.rotation[2, 2])


class AlignmentError(ValueError):
    """No calibration was found.

    Attributes
    ----------
    failure : str
        The cause's name, such as "reversed_joint".
    joint : str or None
        The joint's name, where one is to blame.
    history : tuple of Pose
        The poses up to the failure.
    """

    def __init__(
        self, failure: Failure, explanation: str, history: tuple[Pose, ...], joint: str | None = None
    ) -> None:
        super().__init__(f"{failure}: {explanation}")
        self.failure = failure
        self.history = history
        self.joint = joint
