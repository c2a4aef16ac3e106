"""Finds the neck's zero on a rig."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from hil.calibrate.neck import Neck, armed_neck, neck_joints, new_samples
from hil.calibrate.window import PositionWindow
from hil.control.feedback import Feedback
from hil.core.axes import Array
from hil.log.rows import Rows
from hil.rig.schema import Rig
from hil_calib import HeadAlignment, Measurement, align_head
from hil_calib.stillness import MIN_SAMPLES
from hil_drivers.sensors.gyro.driver import GyroSettings
from hil_drivers.sensors.imu.driver import ImuSettings
from hil_drivers.sensors.settings import find_sensor, require_sensor

# After each move. Shorter takes a lagging joint for a sagging one, and longer slows every pose.
SETTLE_S = 0.3
# Friction may keep a joint from ever getting close. The angles that it reached are then used.
MOST_CORRECTIONS = 6
CLOSE_RAD = 0.002  # A twentieth of align_head's smallest move.
LARGEST_SAG_RAD = 0.2  # It bounds how hard the corrections push against a stuck joint.
OVERSHOOT_RAD = 0.03  # Beyond its sag. About the room that align_head leaves to each true limit.


def find_zero(
    rig: Rig, *, n_samples: int = 100, start_pan_rad: tuple[float, float] | None = None, **robot_options: Any
) -> HeadAlignment:
    """Align the head from gravity, whatever calibration the rig has.

    Parameters
    ----------
    rig : Rig
        It needs a neck and an IMU.
    n_samples : int, default 100
        The IMU samples for each pose, from 10 to 10,000.
    start_pan_rad : (float, float), optional
        The lowest and highest that the true pan can be now, as for `hil_calib.align_head`.
    **robot_options
        Keywords of `hil.Robot`.

    Returns
    -------
    hil_calib.HeadAlignment
        Its encoder angles are the drives' own readings.

    Raises
    ------
    hil_calib.AlignmentError, hil.FaultError
    """
    imu = require_sensor(rig.sensors, ImuSettings)
    if not MIN_SAMPLES <= n_samples <= 10_000:
        raise ValueError(f"a pose takes from {MIN_SAMPLES} to 10,000 samples, not {n_samples}")
    limits_rad = [rig.joints[index].position_limits for index in neck_joints(rig)]
    window = np.tile([-np.inf, np.inf], (len(rig.joints), 1))
    with armed_neck(
        _with_unknown_zero(rig),
        needs_zero=False,
        controller=lambda joints, _: PositionWindow(joints, Feedback(joints), window),
        **robot_options,
    ) as neck:
        measurer = _PoseMeasurer(neck, window, n_samples / imu.rate_hz)
        result = align_head(
            measurer.measure,
            limits_rad=limits_rad,
            mounting=imu.mounting,
            start_pan_rad=start_pan_rad,
            set_limits=measurer.set_limits,
        )
    history = tuple(replace(pose, encoders_rad=measurer.start + pose.encoders_rad) for pose in result.history)
    return replace(result, offsets_rad=result.offsets_rad - measurer.start, history=history)


class _PoseMeasurer:
    """Takes the neck to each pose and measures there. Its angles count from where the neck was armed."""

    def __init__(self, neck: Neck, window: Array, pose_s: float) -> None:
        self._neck, self._window, self._pose_s = neck, window, pose_s
        self.start = neck.angles(neck.robot.signals())
        self._allowed = np.zeros((3, 2))
        self._sag_rad = np.zeros(3)
        # The sag is unknown until the neck has carried the head.
        self._fit_window(np.full(3, LARGEST_SAG_RAD))
        self._settle_at(self.start)

    def set_limits(self, lower_rad: Array, upper_rad: Array) -> None:
        self._allowed = np.column_stack([lower_rad, upper_rad])
        self._fit_window(np.abs(self._sag_rad))

    def measure(self, encoders_rad: Array) -> Measurement:
        neck, rig = self._neck, self._neck.robot.rig
        self._settle_at(self.start + encoders_rad)
        moving, resting = neck.take(), neck.record(self._pose_s)
        imu = require_sensor(rig.sensors, ImuSettings).name
        samples = new_samples(resting, imu)
        gyro = find_sensor(rig.sensors, GyroSettings)
        return Measurement(
            samples[f"{imu}_rotation"].reshape(-1, 3, 3),
            neck.angles(samples).mean(axis=0) - self.start,  # Friction keeps the joints a little off target.
            _gyro_turn(gyro.name, moving, resting) if gyro else None,
        )

    def _fit_window(self, sag_rad: Array) -> None:
        margins = np.outer(OVERSHOOT_RAD + sag_rad, [-1, 1])
        self._window[self._neck.joints] = self.start[:, None] + self._allowed + margins

    def _settle_at(self, target_rad: Array) -> None:
        """Feedback alone leaves a joint short under its load, so the command is shifted by what is missing."""
        for _ in range(MOST_CORRECTIONS):
            self._neck.move_to(target_rad + self._sag_rad)
            self._neck.robot.wait(SETTLE_S)
            missing_rad = target_rad - self._neck.angles(self._neck.robot.signals())
            if np.abs(missing_rad).max() < CLOSE_RAD:
                return
            self._sag_rad = np.clip(self._sag_rad + missing_rad, -LARGEST_SAG_RAD, LARGEST_SAG_RAD)


def _gyro_turn(name: str, moving: Rows, resting: Rows) -> Array | None:
    """The rotation vector of a move. The rest that follows it gives the gyro's null."""
    if moving[f"{name}_saturated"].any():
        return None
    rates = moving[f"{name}_rate"][1:] - resting[f"{name}_rate"].mean(axis=0)
    steps = Rotation.from_rotvec(rates * np.diff(moving["time_s"])[:, None])
    while len(steps) > 1:  # Pair by pair, which keeps their order and takes few calls.
        steps = Rotation.concatenate([steps, Rotation.identity()]) if len(steps) % 2 else steps
        steps = steps[::2] * steps[1::2]
    return np.asarray(steps[0].as_rotvec())


def _with_unknown_zero(rig: Rig) -> Rig:
    """The encoders may read up to a span off the true angles. A PositionWindow then sets the real limits."""
    joints = list(rig.joints)
    for index in neck_joints(rig):
        joint = joints[index]
        low, high = joint.position_limits
        widened = {
            "position_limits": (low - joint.span, high + joint.span),
            "following_error_limit": rig.limits()["following_error"][index],
            "home": joint.home_position,
        }
        joints[index] = joint.model_copy(update=widened)
    return rig.model_copy(update={"joints": tuple(joints), "calibration": None})
