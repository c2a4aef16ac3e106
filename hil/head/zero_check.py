"""Holds the neck's zero against the IMU before the head may move on it.

Incremental encoders find a new zero at every power-up, and old offsets would then move the limits. Gravity
shows that before the drives are enabled, except in the pan of a level head. A small nod afterwards shows the pan.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from hil.core.axes import Axes
from hil.head.geometry import Head
from hil.log.rows import Rows
from hil_calib.poses import NOISE_SIGMAS
from hil_calib.rotation import Floats, nearest_rotation, skew_vector
from hil_drivers.sensors.imu.driver import ImuSettings

N_SAMPLES = 25  # They cut the IMU's noise fivefold, and delay arming by a quarter of a second at 100 Hz.
# Beyond noise. Less refuses a body that stands a little off level, and more passes a shifted limit.
TOLERANCE_RAD = 0.05
# Where gravity alone must show the pan: an error of 0.2 rad then moves it by more than the tolerance and noise.
LEAST_LEAN_RAD, N_SAMPLES_WITHOUT_NOD = 0.35, 200
# The IMU's rates show the first. The others are for a joint that sticks, or a noisy unit that sends no rates.
NODS_RAD = (0.04, 0.12, 0.3)
LARGEST_NOD_SHARE = 0.15  # Of the range. The zero is in doubt, so the limits may be nearer than they seem.
NOD_S = 0.25  # Each way, at the least. Quicker leaves the IMU few samples, and slower delays every arming.
NOD_SPEED_SHARE = 0.1  # Of the speed limit, on average: as slow as a move without a duration.
SURE_RAD = 0.01  # At five deviations this equals the tolerance, so the axis needs no larger nod.
# With a larger deviation, even half a radian of error could pass, so the axis counts as unseen.
UNSEEN_RAD = 0.1
LEAST_SEEN_SHARE = 0.2  # Of the turn. A delay of 0.1 s that the rig does not state leaves over twice this.


class Movable(Protocol):
    """What the check needs of `hil.Robot`."""

    @property
    def time_s(self) -> float: ...
    def signals(self) -> Rows: ...
    def wait(self, seconds: float | None = None) -> None: ...
    def move_to(
        self, position: ArrayLike, duration_s: float | None = None, *, keep_clear: bool = True
    ) -> None: ...
    def set_learning(self, is_on: bool) -> None: ...
    def stop(self) -> None: ...


@dataclass(frozen=True)
class ZeroCheck:
    axes: Axes
    head: Head
    imu: ImuSettings  # With its mounting in the head's frame.
    calibration: Path | None  # Where the zero comes from, unless it is the encoders' own.
    can_nod: bool = True  # False if the task's waypoints are not the joints'.

    def before_enabling(self, robot: Movable) -> None:
        """Raise ValueError unless the IMU finds gravity where the neck's angles put it."""
        imu = self.imu

        def next_sample() -> Rows:
            robot.wait(1 / imu.rate_hz)
            return robot.signals()

        while not next_sample()[f"{imu.name}_samples"]:
            pass  # A silent IMU ends this with its fault.
        cycles = [next_sample() for _ in range(N_SAMPLES if self.can_nod else N_SAMPLES_WITHOUT_NOD)]
        ups = np.array([now[f"{imu.name}_rotation"][6:] for now in cycles]) @ np.transpose(imu.mounting)
        expected = self.head.rotation(np.array([now["position"] for now in cycles]))[:, 2]
        misses = ups - expected
        miss_rad = np.linalg.norm(misses.mean(axis=0))
        if miss_rad > TOLERANCE_RAD + NOISE_SIGMAS * misses.std(axis=0).max() / np.sqrt(len(cycles)):
            raise ValueError(
                f"calibration: the IMU finds the head {miss_rad:.2f} rad from where {self._source} it, so the "
                "encoders have a new zero, the IMU's mounting or a joint's direction is wrong, or the body is not "
                "level; run hil calibrate head"
            )
        pan, axes = self._pan(cycles[-1]["position"])
        if not self.can_nod and pan and abs(axes[pan, 2]) > math.cos(LEAST_LEAN_RAD):
            raise ValueError(
                "calibration: this task cannot nod the head to check the pan's zero, and gravity does not show "
                f"it in a level head; lean the head by {LEAST_LEAN_RAD} rad or more before arming"
            )

    def after_enabling(self, robot: Movable) -> None:
        """The joint before the pan lies across it in every pose, so it shows the pan best."""
        pan, _ = self._pan(robot.signals()["position"])
        if self.can_nod and pan:
            self.check_axes(robot, [self.head.neck[pan - 1]])

    def _pan(self, positions: Floats) -> tuple[int | None, Floats]:
        """The pan's place in the neck, and the neck's axes now. Nothing shows a pan that comes first."""
        neck = self.head.neck_at(positions)
        return neck.pan or self.head.neck_at(0 * positions).pan, neck.axes

    def check_axes(self, robot: Movable, joints: Sequence[int]) -> None:
        """Nod each of these neck joints. Stop the robot and raise, unless the IMU sees the axis that is expected."""
        was_learning = bool(robot.signals().get("learning", False))
        if was_learning:
            robot.set_learning(False)  # Its inputs are in doubt.
        try:
            for joint in joints:
                if problem := self._axis_problem(robot, joint):
                    robot.stop()
                    raise ValueError(f"calibration: {problem}")
        finally:
            if was_learning:
                robot.set_learning(True)

    @property
    def _source(self) -> str:
        return f"{self.calibration} puts" if self.calibration else "its encoders put"

    def _axis_problem(self, robot: Movable, joint: int) -> str | None:
        name = self.axes.names[joint]
        for size_rad in NODS_RAD:
            cycles = self._nod(robot, joint, min(size_rad, LARGEST_NOD_SHARE * self.axes.spans[joint]))
            miss_rad, std_rad = self._axis_miss(cycles, joint)
            is_wrong = miss_rad > TOLERANCE_RAD + NOISE_SIGMAS * std_rad
            if std_rad < SURE_RAD or (is_wrong and std_rad < UNSEEN_RAD):
                break
        if std_rad >= UNSEEN_RAD:
            return f"the IMU did not see {name} move, so the IMU is frozen or the joint is stuck"
        if not is_wrong:
            return None
        cause = "the pan has a new zero or the IMU's mounting is wrong"
        if miss_rad > math.pi - 2 * UNSEEN_RAD:
            cause = f"{name} is reversed, or {cause}"
        return (
            f"the IMU finds the axis of {name} {miss_rad:.2f} rad from where {self._source} it, so {cause}; "
            "run hil calibrate head"
        )

    def _nod(self, robot: Movable, joint: int, size_rad: float) -> Rows:
        """Move towards the middle of the joint's range and back. Return a cycle for about each IMU sample."""
        limits, imu = self.axes.limits[joint], self.imu
        low, high = limits["position_low"], limits["position_high"]
        cycles = [robot.signals()]
        back, away = cycles[0]["position_desired"].copy(), cycles[0]["position_desired"].copy()
        away[joint] += math.copysign(size_rad, (low + high) / 2 - back[joint])
        duration_s = max(NOD_S, size_rad / (NOD_SPEED_SHARE * limits["speed"]), 10 / imu.rate_hz)
        robot.move_to(away, duration_s)
        if low <= back[joint] <= high:  # One that was armed outside its limits may not go out again.
            robot.move_to(back, duration_s, keep_clear=False)  # It was there, whatever the model's hulls say.
        end_s = robot.time_s + 2 * duration_s + imu.latency_s
        while robot.time_s < end_s:
            robot.wait(1 / imu.rate_hz)
            cycles.append(robot.signals())
        robot.wait()
        return Rows(np.array([now.table for now in cycles]), cycles[0].signals)

    def _axis_miss(self, cycles: Rows, joint: int) -> tuple[float, float]:
        """The angle between the joint's axis as the IMU saw it and as the encoders give it, and its deviation."""
        imu = self.imu
        times_s, firsts = np.unique(cycles[f"{imu.name}_sampled_at_s"], return_index=True)
        rates = cycles[f"{imu.name}_rate"][firsts]
        if rates.any():  # Over so small a turn, they are far more precise than the orientation.
            steps = np.diff(times_s)[:, None] * (rates[1:] + rates[:-1]) / 2
            seen = np.insert(np.cumsum(steps, axis=0), 0, 0, axis=0)
        else:
            seen = _turns(cycles[f"{imu.name}_rotation"][firsts].reshape(-1, 3, 3))
        seen = seen @ np.transpose(imu.mounting)

        positions = np.column_stack(
            [np.interp(times_s, cycles["time_s"], each) for each in cycles["position"].T]
        )
        expected = _turns(self.head.rotation(positions))
        # The part of the joint's motion that a constant and a gyro's drift cannot imitate.
        trend = np.vander(times_s - times_s[0], 2)
        motion = _unexplained(positions[:, joint], trend)
        seen_axis, expected_axis = motion @ seen, motion @ expected
        explained = np.column_stack([trend, expected])
        n_spare = len(times_s) - explained.shape[1]
        size = np.linalg.norm(seen_axis)
        if size <= LEAST_SEEN_SHARE * np.linalg.norm(expected_axis) or n_spare < 1:
            return 0.0, math.inf
        miss_rad = math.atan2(np.linalg.norm(np.cross(seen_axis, expected_axis)), seen_axis @ expected_axis)
        # A delay errs along the axis alone.
        noise = np.cross(_unexplained(seen, explained), seen_axis / size)
        return miss_rad, float(math.sqrt(np.sum(noise**2) / 2 / n_spare) * np.linalg.norm(motion) / size)


def _unexplained(values: Floats, design: Floats) -> Floats:
    return values - design @ np.linalg.lstsq(design, values)[0]


def _turns(rotations: Floats) -> Floats:
    """Small rotation vectors about the mean, in its axes."""
    return skew_vector(nearest_rotation(rotations.mean(axis=0)).T @ rotations)
