"""Calibrates a rig's gyro from a rest and from the neck's own motion."""

from dataclasses import replace
from typing import Any

import numpy as np

from hil.calibrate.neck import armed_neck, head_of, new_samples
from hil.log.rows import Rows
from hil.rig.schema import Rig
from hil_calib import GyroCalibration, calibrate_gyro
from hil_drivers.sensors.gyro.driver import GyroSettings
from hil_drivers.sensors.imu.driver import ImuSettings
from hil_drivers.sensors.settings import require_sensor

SETTLE_S = 1.0  # For the neck to come to rest after the nods that check its zero.
REST_S = 3.0  # Longer averages more noise out of the null, but takes in more drift.
MOTION_S = 16.0  # Five periods of the slowest joint.
# It gives rates of about 1 rad/s, well within a gyro's range. A narrow joint gets 30 % of its span.
REACH_RAD = 0.3
# No one is a multiple of another, so the fit can tell the three axes apart.
FREQUENCIES_HZ = np.array([0.5, 0.7, 0.31])
# Reaches and frequencies. Only the last joint's travel turns the first one's axis towards the third direction,
# so it goes far and slowly, which also leaves a slow neck's first joint its full speed.
TWO_JOINT_SWINGS = np.array([0.3, 0.7]), np.array([0.5, 0.19])
CLIPPED_MV = 1e5  # Stands in for every reading that the driver found saturated.


def measure_gyro(rig: Rig, **robot_options: Any) -> GyroCalibration:
    """Rest and then swing a rig's neck, and calibrate its first gyro. The neck's zero must be right.

    Parameters
    ----------
    rig : Rig
        It needs a neck, a gyro and an IMU.
    **robot_options
        Keywords of `hil.Robot`.

    Returns
    -------
    hil_calib.GyroCalibration
        Its readings are in millivolts, and its axes in the head's frame.
    """
    name = require_sensor(rig.sensors, GyroSettings).name
    require_sensor(rig.sensors, ImuSettings)  # It shows that the neck's zero is right.
    head = head_of(rig)
    if len(head.neck) < 2:
        raise ValueError("head.neck: one joint turns the gyro about one axis, and its calibration needs two")
    reach_rad, frequencies_hz = TWO_JOINT_SWINGS if len(head.neck) == 2 else (REACH_RAD, FREQUENCIES_HZ)
    reach_rad = np.minimum(reach_rad, 0.3 * rig.axes.spans[head.neck])
    with armed_neck(rig, head, **robot_options) as neck:
        neck.robot.wait(SETTLE_S)
        rest = new_samples(neck.record(REST_S), name)
        pieces = list(neck.swing(MOTION_S, reach_rad, frequencies_hz))
        chain, rest_rotation = neck.chain_at(np.zeros(len(head.neck)))
    cycles = Rows(np.vstack([piece.table for piece in pieces]), rest.signals)
    samples = new_samples(cycles, name)
    # After a late cycle, the mean of many records can be dated before the sample that came first.
    times_s, order = np.unique(samples[f"{name}_sampled_at_s"], return_index=True)
    readings = np.where(samples[f"{name}_saturated"][:, None], CLIPPED_MV, samples[f"{name}_millivolts"])
    readings = readings[order]
    angles = np.column_stack([np.interp(times_s, cycles["time_s"], joint) for joint in neck.angles(cycles).T])
    result = calibrate_gyro(
        rest[f"{name}_millivolts"],
        times_s,
        readings,
        angles,
        axes=chain.axes,
        reading_range=(-CLIPPED_MV, CLIPPED_MV),
    )
    return replace(result, axes=result.axes @ rest_rotation)
