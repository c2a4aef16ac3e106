"""Calibrates a rig's gyro from a rest and from the neck's own motion."""

from typing import Any

import numpy as np

from hil.calibrate.neck import armed_neck, neck_joints, new_samples
from hil.log.rows import Rows
from hil.rig.schema import Rig
from hil_calib import GyroCalibration, calibrate_gyro
from hil_drivers.sensors.gyro.driver import GyroSettings
from hil_drivers.sensors.imu.driver import ImuSettings
from hil_drivers.sensors.settings import require_sensor

SETTLE_S = 1.0
REST_S = 3.0
MOTION_S = 16.0
REACH_RAD = 0.3
FREQUENCIES_HZ = np.array([0.5, 0.7, 0.31])
CLIPPED_MV = 1e5  # Stands in for every reading that the driver found saturated.


def measure_gyro(rig: Rig, **robot_options: Any) -> GyroCalibration:
    """In millivolts. The neck's zero must be right. The options are those of `hil.Robot`."""
    name = require_sensor(rig.sensors, GyroSettings).name
    require_sensor(rig.sensors, ImuSettings)  # It shows that the neck's zero is right.
    reach_rad = np.array([min(REACH_RAD, 0.3 * rig.joints[index].span) for index in neck_joints(rig)])
    with armed_neck(rig, **robot_options) as neck:
        neck.robot.wait(SETTLE_S)
        rest = new_samples(neck.record(REST_S), name)
        pieces = list(neck.swing(MOTION_S, reach_rad, FREQUENCIES_HZ))
    cycles = Rows(np.vstack([piece.table for piece in pieces]), rest.signals)
    samples = new_samples(cycles, name)
    # After a late cycle, the mean of many records can be dated before the sample that came first.
    times_s, order = np.unique(samples[f"{name}_sampled_at_s"], return_index=True)
    readings = np.where(samples[f"{name}_saturated"][:, None], CLIPPED_MV, samples[f"{name}_millivolts"])
    readings = readings[order]
    angles = np.column_stack([np.interp(times_s, cycles["time_s"], joint) for joint in neck.angles(cycles).T])
    return calibrate_gyro(
        rest[f"{name}_millivolts"], times_s, readings, angles, reading_range=(-CLIPPED_MV, CLIPPED_MV)
    )
