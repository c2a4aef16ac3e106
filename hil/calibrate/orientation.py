"""Learns the orientation map on a rig, from the encoders and the IMU as each arrives."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hil.calibrate.neck import armed_neck, head_of, new_samples
from hil.rig.calibrated import calibration_of, sensors_in_head
from hil.rig.schema import Rig
from hil_calib import OrientationMap, nearest_rotation
from hil_calib.chain import UP
from hil_calib.rotation import rotation_about
from hil_drivers.sensors.imu.driver import ImuSettings
from hil_drivers.sensors.settings import require_sensor

REACH_SHARE = 0.4  # Of each joint's range, to either side. The last tenth is room for sag and overshoot.
# Powers of a cubic irrational: no sum of their multiples is zero, so the path fills the whole volume.
FREQUENCIES_HZ = 0.3 / 1.324718 ** np.arange(3)


@dataclass(frozen=True)
class Progress:
    time_s: float
    n_samples: int
    mse: float  # For each entry, against the IMU's own noisy samples, before they were learned.


def learn_orientation(
    rig: Rig, chart: OrientationMap, seconds: float, **robot_options: Any
) -> list[Progress]:
    """Sweep the neck and teach `chart` the head's orientation on the body.

    Without a calibration the body's heading is unknown, and the map is to the IMU's world frame.

    Parameters
    ----------
    rig : Rig
        It needs a neck and an IMU.
    chart : hil_calib.OrientationMap
        The map, which learns in place. It takes the neck's angles in the order from the body to the head.
    seconds : float
        How long the neck sweeps, from 1 s to a day.
    **robot_options
        Keywords of `hil.Robot`.

    Returns
    -------
    list of Progress
        For about every two seconds, the samples so far and the error on the new ones.
    """
    if not 1 <= seconds <= 86_400:
        raise ValueError(f"the sweep must last from 1 s to a day, not {seconds:g} s")
    imu, zero = require_sensor(sensors_in_head(rig), ImuSettings), calibration_of(rig).neck
    to_body, mounting = rotation_about(UP, -zero.heading_rad if zero else 0.0), nearest_rotation(imu.mounting)
    head = head_of(rig)
    if chart.model.n_inputs != len(head.neck):
        raise ValueError(f"the map is of {chart.model.n_inputs} joints, and head.neck has {len(head.neck)}")
    reach_rad = REACH_SHARE * rig.axes.spans[head.neck]
    progress: list[Progress] = []
    n_samples = 0
    with armed_neck(rig, head, **robot_options) as neck:
        for rows in neck.swing(seconds, reach_rad, FREQUENCIES_HZ):
            samples = new_samples(rows, imu.name)
            cycles, samples = (each.where(each["suspect"] == 0) for each in (rows, samples))
            heads = to_body @ samples[f"{imu.name}_rotation"].reshape(-1, 3, 3) @ mounting.T
            times_s = np.maximum.accumulate(samples[f"{imu.name}_sampled_at_s"])
            angles, heads = chart.pairer.pair(cycles["time_s"], neck.angles(cycles), times_s, heads)
            if len(angles):
                n_samples += len(angles)
                mse = float(np.mean((chart.predict(angles) - heads) ** 2))
                progress.append(Progress(float(rows["time_s"][-1]), n_samples, mse))
                chart.update(angles, heads)
    if not progress:
        raise ValueError("every cycle was suspect, so nothing was learned; run hil doctor on the rig")
    return progress
