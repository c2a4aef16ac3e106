"""Holds the neck's zero against gravity before the head may move on it."""

from collections.abc import Callable

import numpy as np

from hil.log.rows import Rows
from hil.rig.calibration import calibration_of
from hil.rig.schema import Rig
from hil.rig.sensor_schema import Imu
from hil_calib.gravity import up_vector

N_SAMPLES = 25
TOLERANCE_RAD = 0.05
NOISE_SIGMAS = 5


def check_zero(rig: Rig, watch: Callable[[float], Rows], *, even_uncalibrated: bool = False) -> None:
    """Incremental encoders find a new zero at every power-up, and old offsets would then move the limits.

    `watch` lets some seconds pass and returns the newest cycle. A level head hides an error in pan.
    """
    if not any(isinstance(sensor, Imu) for sensor in rig.sensors):
        return
    is_calibrated = calibration_of(rig).neck is not None
    if not (is_calibrated or even_uncalibrated):
        return
    imu = rig.sensor(Imu)
    while not watch(1 / imu.rate_hz)[f"{imu.name}_samples"]:
        pass  # A silent IMU ends this with its fault.
    cycles = [watch(1 / imu.rate_hz) for _ in range(N_SAMPLES)]
    ups = np.array([now[f"{imu.name}_rotation"][6:] for now in cycles]) @ np.transpose(imu.mounting)
    misses = ups - up_vector(np.array([now["position"][rig.neck_joints()] for now in cycles]))
    miss_rad = np.linalg.norm(misses.mean(axis=0))
    if miss_rad > TOLERANCE_RAD + NOISE_SIGMAS * misses.std(axis=0).max() / np.sqrt(N_SAMPLES):
        source = f"{rig.calibration} puts" if is_calibrated else "its encoders put"
        raise ValueError(
            f"calibration: the IMU finds the head {miss_rad:.2f} rad from where {source} it, so "
            "the encoders have a new zero or the body is not level; run hil calibrate head"
        )
