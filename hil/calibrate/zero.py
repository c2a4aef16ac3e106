"""Finds the neck's zero on a rig."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from hil.calibrate.neck import Neck, armed_neck, head_of, new_samples
from hil.calibrate.window import PositionWindow
from hil.control.feedback import Feedback
from hil.core.axes import Array
from hil.log.rows import Rows
from hil.rig.calibrated import sensors_in_head
from hil.rig.schema import Rig
from hil_calib import HeadAlignment, Measurement, align_head
from hil_calib.alignment import require_alignable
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
LEAST_ROOM_RAD = 0.1  # Enough for align_head's margin to a limit, and a probe.
OVERSHOOT_RAD = 0.03  # Beyond its sag. About the room that align_head leaves to each true limit.


def find_zero(
    rig: Rig,
    *,
    n_samples: int = 100,
    start_pan_rad: tuple[float, float] | None = None,
    start_last_rad: tuple[float, float] | None = None,
    **robot_options: Any,
) -> HeadAlignment:
    """Align the head from gravity, whatever calibration the rig has.

    Parameters
    ----------
    rig : Rig
        It needs a neck and an IMU.
    n_samples : int, default 100
        The IMU samples for each pose, from 10 to 10,000.
    start_pan_rad, start_last_rad : (float, float), optional
        The lowest and highest that the true pan, and the neck's last joint, can be now, as for
        `hil_calib.align_head`. A pan that comes first keeps its drive's own zero unless it is stated.
    **robot_options
        Keywords of `hil.Robot`.

    Returns
    -------
    hil_calib.HeadAlignment
        Its encoder angles are the drives' own readings, in the order from the body to the head.

    Raises
    ------
    hil_calib.AlignmentError, hil.FaultError
    """
    imu, head = require_sensor(sensors_in_head(rig), ImuSettings), head_of(rig)
    if not MIN_SAMPLES <= n_samples <= 10_000:
        raise ValueError(f"a pose takes from {MIN_SAMPLES} to 10,000 samples, not {n_samples}")
    limits_rad = np.array([rig.joints[index].position_limits for index in head.neck])
    # The head is levelled to its zero, or to the middle of a range that has no room on both sides of zero.
    is_roomy = (limits_rad * [-1, 1] > LEAST_ROOM_RAD).all(axis=1)
    level_rad = np.where(is_roomy, 0, limits_rad.mean(axis=1))
    pose = rig.home
    pose[head.neck] = level_rad
    try:
        require_alignable(head.neck_at(pose))
    except ValueError as error:
        raise ValueError(
            f"head.neck: {error}; such a joint must keep its drive's zero, so leave it out"
        ) from None
    window = np.tile([-np.inf, np.inf], (len(rig.joints), 1))
    with armed_neck(
        _with_unknown_zero(rig),
        head,
        needs_zero=False,
        controller=lambda joints, _: PositionWindow(joints, Feedback(joints), window),
        **robot_options,
    ) as neck:
        measurer = _PoseMeasurer(neck, window, n_samples / imu.rate_hz)
        chain, level_rotation = neck.chain_at(level_rad)
        if chain.hides_pan and start_pan_rad is None:
            start_pan_rad = (measurer.start[0], measurer.start[0])

        def measure(encoders_rad: Array) -> Measurement:
            """The alignment takes the head's axes to be the body's in the level pose."""
            measured = measurer.measure(encoders_rad)
            turn_rad = measured.gyro_turn_rad
            return replace(measured, gyro_turn_rad=None if turn_rad is None else level_rotation @ turn_rad)

        result = align_head(
            measure,
            axes=chain.axes,
            names=chain.names,
            limits_rad=limits_rad - level_rad[:, None],
            mounting=level_rotation @ imu.mounting,
            start_pan_rad=_shifted(start_pan_rad, -level_rad[chain.pan or 0]),
            start_last_rad=_shifted(start_last_rad, -level_rad[-1]),
            set_limits=measurer.set_limits,
        )
    return replace(
        result,
        offsets_rad=result.offsets_rad + level_rad - measurer.start,
        history=tuple(
            replace(each, encoders_rad=measurer.start + each.encoders_rad) for each in result.history
        ),
    )


def _shifted(range_rad: tuple[float, float] | None, by_rad: float) -> tuple[float, float] | None:
    return None if range_rad is None else tuple(np.add(range_rad, by_rad).reshape(-1))


class _PoseMeasurer:
    """Takes the neck to each pose and measures there. Its angles count from where the neck was armed."""

    def __init__(self, neck: Neck, window: Array, pose_s: float) -> None:
        self._neck, self._window, self._pose_s = neck, window, pose_s
        self.start = neck.angles(neck.robot.signals())
        self._allowed = np.zeros((len(neck.joints), 2))
        self._sag_rad = np.zeros(len(neck.joints))
        # The sag is unknown until feedback alone carries the head, and no longer the load that it was armed with.
        self._fit_window(np.full(len(neck.joints), LARGEST_SAG_RAD))
        while self._is_supported():
            self._settle_at(self.start)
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

    def _is_supported(self) -> bool:
        now = self._neck.robot.signals()
        return not np.allclose(now["torque_desired"], now["torque_feedback"])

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
    for index in map(rig.joint_names.index, rig.head.neck):
        joint = joints[index]
        low, high = joint.position_limits
        widened = {
            "position_limits": (low - joint.span, high + joint.span),
            "following_error_limit": rig.limits()["following_error"][index],
            "home": joint.home_position,
        }
        joints[index] = joint.model_copy(update=widened)
    return rig.model_copy(update={"joints": tuple(joints), "calibration": None})
