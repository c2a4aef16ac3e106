"""The neck and IMU of Santos (2009), built on SciPy's rotations to share no arithmetic with hil_calib."""

import operator
from functools import reduce

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from hil_calib import Measurement
from hil_tools.scoring import Floats

NOISE_VARIANCE = 0.0034  # of each entry of each sample, as measured on the iCub
ICUB_MOUNTING = np.diag([-1.0, -1.0, 1.0])
UPRIGHT = np.eye(3)
# An uncalibrated gyro: its scales are several per cent off, and its axes two degrees.
GYRO_ERROR = np.diag([1.04, 0.97, 1.05]) @ Rotation.from_rotvec([0.02, -0.015, 0.03]).as_matrix()
GYRO_DRIFT_RAD = 0.002  # over one move


def true_rotation(angles_rad: ArrayLike) -> Floats:
    return np.asarray(Rotation.from_euler("YXZ", angles_rad).as_matrix())


class SimulatedNeck:
    """Call it with encoder angles to move there and get the IMU's mean matrix."""

    def __init__(
        self,
        offsets_rad: ArrayLike,
        heading_rad: float,
        rng: np.random.Generator,
        noise_variance: float = NOISE_VARIANCE,
        mounting: Floats = UPRIGHT,
        axes: Floats = UPRIGHT[[1, 0, 2]],
    ) -> None:
        self._axes = axes
        self.offsets_rad = np.asarray(offsets_rad, dtype=float)
        self.visited_rad: list[Floats] = []  # true angles
        self._body = true_rotation([0, 0, heading_rad])
        self._rng = rng
        self._noise_std = noise_variance**0.5
        self._mounting = mounting

    def samples(self, encoders_rad: Floats) -> Floats:
        self.visited_rad.append(encoders_rad + self.offsets_rad)
        orientation = self._body @ self._head(self.visited_rad[-1]).as_matrix() @ self._mounting
        return orientation + self._rng.normal(scale=self._noise_std, size=(100, 3, 3))

    def with_gyro(self, encoders_rad: Floats, axes: Floats = UPRIGHT) -> Measurement:
        """The mean, and the turn since the last pose as a second sensor with these axes sees it."""
        mean = self(encoders_rad)
        poses = [self._head(angles_rad) for angles_rad in self.visited_rad[-2:]]
        turn_rad = axes @ GYRO_ERROR @ (poses[0].inv() * poses[-1]).as_rotvec()
        return Measurement(mean, gyro_turn_rad=turn_rad + self._rng.normal(scale=GYRO_DRIFT_RAD, size=3))

    def _head(self, angles_rad: Floats) -> Rotation:
        return reduce(operator.mul, map(Rotation.from_rotvec, angles_rad[:, None] * self._axes))

    def __call__(self, encoders_rad: Floats) -> Floats:
        return np.asarray(self.samples(encoders_rad).mean(axis=0))
