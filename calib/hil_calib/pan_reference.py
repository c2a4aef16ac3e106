"""What is known of the pan apart from the IMU.

A sensor that is turned about the pan axis reads exactly as one on a head with another pan, in every pose.
So the IMU's pan is held against the user's word, or a second gyro, or else a head that starts facing forward.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from hil_calib.poses import NOISE_SIGMAS, Pose
from hil_calib.rotation import Floats, axis_rotation, nearest_rotation, rotation_vector, turn_about_z

FORWARD_RAD = (-math.pi / 4, math.pi / 4)  # the widest range that no quarter turn maps into itself
MAX_GYRO_TURN_RAD = 0.07  # an uncalibrated gyro's axes are two or three degrees off
GYRO_SIGMAS = 3  # fewer than elsewhere, since few gyros use up that allowance
MAX_GYRO_MISFIT = 0.3  # of its other axes and its scales; beyond this they are not even roughly known
MIN_PAN_TRAVEL_RAD = 0.5  # with less, the mounting cannot be checked in a dozen poses
SETTLED_MARGIN_RAD = 0.05  # a pan is known this well after the first long lean


@dataclass(frozen=True)
class PanReference:
    source: Literal["user", "gyro", "forward"]
    range_rad: tuple[float, float] = FORWARD_RAD  # of the true pan at the start, unless a gyro is the source
    imu_turn_rad: float = 0.0  # against the gyro: by how much the IMU's pan is too high
    imu_turn_std_rad: float = 0.0

    @property
    def suspects_imu(self) -> bool:
        """Enough to name it as the cause of a failure, though not to fail."""
        return abs(self.imu_turn_rad) > MAX_GYRO_TURN_RAD + self.imu_turn_std_rad

    def contradicts(self, pan_rad: float, margin_rad: float) -> bool:
        if self.source == "gyro":
            return abs(self.imu_turn_rad) > MAX_GYRO_TURN_RAD + GYRO_SIGMAS * self.imu_turn_std_rad
        return not self.covers(pan_rad, margin_rad)

    def covers(self, pan_rad: float, margin_rad: float) -> bool:
        return self.range_rad[0] - margin_rad <= pan_rad <= self.range_rad[1] + margin_rad

    def true_pans(self, pan_rad: float, margin_rad: float, limits_rad: Floats) -> tuple[float, float]:
        """The lowest and highest true pan at the start that moves must allow for, given the IMU's."""
        if self.source == "user":
            return pan_rad, pan_rad
        if self.source == "gyro":
            by_gyro, gyro_margin_rad = pan_rad - self.imu_turn_rad, NOISE_SIGMAS * self.imu_turn_std_rad
            return min(pan_rad, by_gyro - gyro_margin_rad), max(pan_rad, by_gyro + gyro_margin_rad)
        # Allow for one of two mistakes: a sensor that is turned by quarter turns, or by anything on a
        # head that does face forward. Narrow limits leave no room for the second.
        low, high = limits_rad
        turned = pan_rad + np.pi / 2 * np.arange(-4, 5)
        pans = [pan_rad, *turned[(low - margin_rad <= turned) & (turned <= high + margin_rad)]]
        widest_rad = high - low - MIN_PAN_TRAVEL_RAD
        if np.ptp(pans) > widest_rad and min(pans) < pan_rad < max(pans) and margin_rad < SETTLED_MARGIN_RAD:
            pans = [pan_rad]  # a quarter turn from both limits, as a head that faces forward may well be
        if np.ptp([*pans, *FORWARD_RAD]) <= widest_rad:
            pans += FORWARD_RAD
        return min(pans) - margin_rad, max(pans) + margin_rad


def find_pan_reference(
    poses: Sequence[Pose], noise_rad: float, start_pan_rad: tuple[float, float] | None
) -> PanReference:
    if start_pan_rad is not None:
        return PanReference("user", start_pan_rad)
    seen = [index for index in range(1, len(poses)) if poses[index].gyro_turn_rad is not None]
    by_gyro = np.array([poses[index].gyro_turn_rad for index in seen]).reshape(-1, 3)
    if np.linalg.matrix_rank(by_gyro) < 3:
        return PanReference("forward")
    by_imu = rotation_vector(
        np.array([poses[index - 1].rotation.T @ poses[index].rotation for index in seen])
    )
    inverse = np.linalg.pinv(by_gyro)
    gyro_to_imu = (inverse @ by_imu).T
    # Each turn is the difference of two poses, so a pose's noise enters twice.
    per_pose = np.diff(inverse, axis=1, prepend=0, append=0)
    stds = noise_rad * np.linalg.norm(per_pose, axis=1)
    turn_rad = -float(turn_about_z(nearest_rotation(gyro_to_imu)))  # free of the channels' scale errors
    scale = np.linalg.norm(by_imu) / np.linalg.norm(by_gyro)
    misfits = np.abs(gyro_to_imu / scale - axis_rotation(2, -turn_rad))
    if (misfits > MAX_GYRO_MISFIT + 2 * stds / scale).any():
        return PanReference("forward")
    std_rad = math.hypot(*stds[:2]) / 2 / float(scale)
    return PanReference("gyro", imu_turn_rad=turn_rad, imu_turn_std_rad=std_rad)
