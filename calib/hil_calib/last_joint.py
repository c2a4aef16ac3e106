"""What is known of the neck's last joint apart from the IMU.

A sensor that is turned about the last axis reads exactly as one on a head with another angle there, in every pose.
So the IMU's angle is held against the user's word, or a second gyro, or else a head that starts facing forward.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from hil_calib.chain import Chain
from hil_calib.poses import NOISE_SIGMAS, Pose
from hil_calib.rotation import Floats, angle_about, rotation_about, rotation_vector

FORWARD_RAD = (-math.pi / 4, math.pi / 4)  # the widest range that no quarter turn maps into itself
MAX_GYRO_TURN_RAD = 0.07  # an uncalibrated gyro's axes are two or three degrees off
GYRO_SIGMAS = 3  # fewer than elsewhere, since few gyros use up that allowance
MAX_GYRO_MISFIT = 0.3  # of its other axes and its scales; beyond this they are not even roughly known
MIN_TRAVEL_RAD = 0.5  # with less, the mounting cannot be checked in a dozen poses
SETTLED_MARGIN_RAD = 0.05  # the angle is known this well after the first long lean


@dataclass(frozen=True)
class Reference:
    source: Literal["user", "gyro", "forward"]
    range_rad: tuple[float, float] = (
        FORWARD_RAD  # of the true angle at the start, unless a gyro is the source
    )
    imu_turn_rad: float = 0.0  # against the gyro: by how much the IMU's angle is too high
    imu_turn_std_rad: float = 0.0

    @property
    def suspects_imu(self) -> bool:
        """Enough to name it as the cause of a failure, though not to fail."""
        return abs(self.imu_turn_rad) > MAX_GYRO_TURN_RAD + self.imu_turn_std_rad

    def contradicts(self, angle_rad: float, margin_rad: float) -> bool:
        if self.source == "gyro":
            return abs(self.imu_turn_rad) > MAX_GYRO_TURN_RAD + GYRO_SIGMAS * self.imu_turn_std_rad
        return not self.covers(angle_rad, margin_rad)

    def covers(self, angle_rad: float, margin_rad: float) -> bool:
        return self.range_rad[0] - margin_rad <= angle_rad <= self.range_rad[1] + margin_rad

    def true_starts(self, angle_rad: float, margin_rad: float, limits_rad: Floats) -> tuple[float, float]:
        """The lowest and highest true angle at the start that moves must allow for, given the IMU's."""
        if self.source == "user":
            return angle_rad, angle_rad
        if self.source == "gyro":
            by_gyro, gyro_margin_rad = angle_rad - self.imu_turn_rad, NOISE_SIGMAS * self.imu_turn_std_rad
            return min(angle_rad, by_gyro - gyro_margin_rad), max(angle_rad, by_gyro + gyro_margin_rad)
        # Allow for one of two mistakes: a sensor that is turned by quarter turns, or by anything on a
        # head that does face forward. Narrow limits leave no room for the second.
        low, high = limits_rad
        turned = angle_rad + np.pi / 2 * np.arange(-4, 5)
        angles = [angle_rad, *turned[(low - margin_rad <= turned) & (turned <= high + margin_rad)]]
        widest_rad = high - low - MIN_TRAVEL_RAD
        if (
            np.ptp(angles) > widest_rad
            and min(angles) < angle_rad < max(angles)
            and margin_rad < SETTLED_MARGIN_RAD
        ):
            angles = [angle_rad]  # a quarter turn from both limits, as a head that faces forward may well be
        if np.ptp([*angles, *FORWARD_RAD]) <= widest_rad:
            angles += FORWARD_RAD
        return min(angles) - margin_rad, max(angles) + margin_rad


def find_reference(
    chain: Chain, poses: Sequence[Pose], noise_rad: float, stated_rad: tuple[float, float] | None
) -> Reference:
    if stated_rad is not None:
        return Reference("user", stated_rad)
    axis = chain.axes[-1]
    seen = [index for index in range(1, len(poses)) if poses[index].gyro_turn_rad is not None]
    by_gyro = np.array([poses[index].gyro_turn_rad for index in seen]).reshape(-1, 3)
    across = np.cross(axis, by_gyro)  # only the other joints' moves show a turn about the last axis
    if len(chain) == 1 or len(seen) < len(chain) or not across.any():
        return Reference("forward")
    by_imu = rotation_vector(
        np.array([poses[index - 1].rotation.T @ poses[index].rotation for index in seen])
    )
    turn_rad = float(angle_about(axis, by_gyro.T @ by_imu))
    sizes_rad = np.linalg.norm(by_imu, axis=1)
    scale = np.linalg.norm(sizes_rad) / np.linalg.norm(by_gyro)
    misfits_rad = np.linalg.norm(by_imu - scale * by_gyro @ rotation_about(axis, turn_rad), axis=1)
    if not scale or (misfits_rad > MAX_GYRO_MISFIT * sizes_rad + NOISE_SIGMAS * noise_rad).any():
        return Reference("forward")
    # Each turn is the difference of two poses, so a pose's noise enters twice.
    per_pose = np.diff(across, axis=0, prepend=0, append=0) / (scale * np.sum(across**2))
    std_rad = noise_rad * float(np.linalg.norm(per_pose))
    return Reference("gyro", imu_turn_rad=turn_rad, imu_turn_std_rad=std_rad)
