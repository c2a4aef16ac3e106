"""Finds the neck's zero on a rig."""

from dataclasses import replace
from typing import Any

import numpy as np

from hil.calibrate.neck import Neck, armed_neck, new_samples
from hil.rig.schema import Rig
from hil.rig.sensor_schema import Imu
from hil.tasks.motions import Array
from hil_calib import HeadAlignment, align_head
from hil_calib.gravity import fit_offsets
from hil_calib.stillness import MIN_SAMPLES

SETTLE_S = 0.3
MOST_CORRECTIONS = 6
CLOSE_RAD = 0.002
LARGEST_SAG_RAD = 0.2


def find_zero(rig: Rig, *, n_samples: int = 100, **robot_options: Any) -> HeadAlignment:
    """Align the head from gravity, whatever calibration the rig has. The options are those of `hil.Robot`.

    The result's angles are the drives' own readings. Raises `hil_calib.AlignmentError` or `hil.FaultError`.
    """
    imu = rig.sensor(Imu)
    if not MIN_SAMPLES <= n_samples <= 10_000:
        raise ValueError(f"a pose takes from {MIN_SAMPLES} to 10,000 samples, not {n_samples}")
    limits_rad = [rig.joints[index].position_limits for index in rig.neck_joints()]
    with armed_neck(_with_unknown_zero(rig), needs_zero=False, **robot_options) as neck:
        start = neck.angles(neck.robot.signals())
        reached: dict[bytes, Array] = {}

        def measure(encoders_rad: Array) -> Array:
            _settle_at(neck, start + encoders_rad)
            rows = new_samples(neck.record(n_samples / imu.rate_hz), imu.name)
            reached[encoders_rad.tobytes()] = neck.angles(rows).mean(axis=0)
            return rows[f"{imu.name}_rotation"].reshape(-1, 3, 3)

        result = align_head(measure, limits_rad=limits_rad, mounting=imu.mounting)

    # Friction keeps the joints a little off each target, so the fit is repeated on where they really stood.
    history = tuple(
        replace(pose, encoders_rad=reached[pose.encoders_rad.tobytes()]) for pose in result.history
    )
    encoders = np.array([pose.encoders_rad for pose in history])
    ups = np.array([pose.rotation[2] for pose in history])
    offsets = fit_offsets(encoders, ups, result.offsets_rad - start)[0]
    return replace(result, offsets_rad=offsets, history=history)


def _with_unknown_zero(rig: Rig) -> Rig:
    """The limits are true angles, which `align_head` keeps to. The encoders may read up to a span off them."""
    joints = list(rig.joints)
    for index in rig.neck_joints():
        joint = joints[index]
        low, high = joint.position_limits
        widened = {
            "position_limits": (low - joint.span, high + joint.span),
            "following_error_limit": rig.limits()["following_error"][index],
            "home": joint.home_position,
        }
        joints[index] = joint.model_copy(update=widened)
    return rig.model_copy(update={"joints": tuple(joints), "calibration": None})


def _settle_at(neck: Neck, target_rad: Array) -> None:
    """Feedback alone leaves a joint short under its load, so the command is shifted by what is missing."""
    sag_rad = np.zeros(3)
    for _ in range(MOST_CORRECTIONS):
        neck.move_to(target_rad + sag_rad)
        neck.robot.wait(SETTLE_S)
        missing_rad = target_rad - neck.angles(neck.robot.signals())
        if np.abs(missing_rad).max() < CLOSE_RAD:
            return
        sag_rad = np.clip(sag_rad + missing_rad, -LARGEST_SAG_RAD, LARGEST_SAG_RAD)
