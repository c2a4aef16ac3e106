"""A rig's neck under a script's control, with every cycle's signals at hand."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from hil.assembly import zero_check
from hil.core.axes import Array
from hil.head.geometry import Head, find_head
from hil.log.rows import Rows
from hil.log.tape import Tape
from hil.rig.schema import Rig
from hil.robot import Robot
from hil.tasks.learner import LearnerSettings
from hil.tasks.motions import PIECE_S, SmoothMotion
from hil.tasks.tracking.sweep import SweepTask
from hil_calib.alignment import MAX_JOINTS
from hil_calib.chain import Chain

SPEED_SHARE = 0.4  # Of the speed limit. Under feedback alone a joint overshoots its planned speed.


class Swings(SmoothMotion):
    def __init__(self, centre: Array, reach: Array, rates_rad_s: Array) -> None:
        self._centre, self._reach, self._rates_rad_s = centre, reach, rates_rad_s

    def positions(self, times_s: Array, growth: Array) -> Array:
        return self._centre + growth * self._reach * np.sin(np.outer(times_s, self._rates_rad_s))


class Neck:
    """Moves the neck joints of an armed robot. The other joints hold where they were armed."""

    def __init__(self, robot: Robot, head: Head, tape: Tape, knows_zero: bool) -> None:
        self.robot = robot
        self._knows_zero = knows_zero  # Without it, the model's shapes are not where the head's are.
        self.head, self.joints = head, head.neck
        self._tape = tape
        self._command = robot.read("position_desired").copy()

    def angles(self, rows: Rows) -> Array:
        return rows["position"][..., self.joints]

    def chain_at(self, angles_rad: Array) -> tuple[Chain, Array]:
        """The neck with its angles counted from these, and the head's rotation there. Other joints stay put."""
        positions = self.robot.read("position").copy()
        positions[self.joints] = angles_rad
        return self.head.neck_at(positions), self.head.rotation(positions)

    def move_to(self, angles_rad: Array) -> None:
        self._command[self.joints] = angles_rad
        self.robot.move_to(self._command, keep_clear=self._knows_zero)
        self.robot.wait()

    def record(self, seconds: float) -> Rows:
        """Wait this long, and return the cycles of that time."""
        start_s = self.robot.time_s
        self.robot.wait(seconds)
        rows = self.take()
        return rows.where(rows["time_s"] > start_s)

    def swing(self, seconds: float, reach_rad: Array, frequencies_hz: Array) -> Iterator[Rows]:
        """Swing about the middle of each joint's range, slower if need be, and yield the cycles as they come."""
        joints = [self.robot.rig.joints[index] for index in self.joints]
        rates_rad_s = 2 * np.pi * frequencies_hz[: len(joints)]
        speeds = SPEED_SHARE * np.array([joint.speed_limit for joint in joints])
        rates_rad_s *= min(1, (speeds / (reach_rad * rates_rad_s)).min())
        self.move_to(np.array([joint.middle for joint in joints]))
        spread = np.eye(len(self._command))[self.joints]
        pieces = Swings(self._command, reach_rad @ spread, rates_rad_s @ spread).pieces()
        self.robot.follow(*next(pieces))
        self.take()
        for start_s in np.arange(0, seconds, PIECE_S):
            self.robot.follow(*next(pieces))
            self.robot.wait(min(PIECE_S, seconds - start_s))
            yield self.take()

    def take(self) -> Rows:
        """The cycles since they were last taken."""
        self.robot.session.recorder.catch_up()
        return self._tape.take()


def head_of(rig: Rig) -> Head:
    head = find_head(rig.head, rig.axes, rig.model_file)
    if len(head.neck) > MAX_JOINTS:
        raise ValueError(
            f"head.neck: at most {MAX_JOINTS} joints can be calibrated together; "
            "leave one out, and it is held where its own encoder puts it"
        )
    return head


@contextmanager
def armed_neck(rig: Rig, head: Head, *, needs_zero: bool = True, **robot_options: Any) -> Iterator[Neck]:
    """Open and arm a rig under feedback alone, whatever its own task is."""
    plain = rig.model_copy(update={"task": SweepTask(), "learner": LearnerSettings(name="none")})
    tape = Tape()
    listeners = [tape, *robot_options.pop("listeners", ())]
    with Robot(plain, listeners=listeners, **robot_options) as robot:
        robot.interrupts.deferred = True  # Ctrl-C ends it as a fault with a name.
        check = zero_check(rig) if needs_zero else None
        if check and check.calibration is None:  # Arming checks a calibrated one.
            check.before_enabling(robot)
        robot.arm()
        if check:
            check.check_axes(robot, head.neck)
        yield Neck(robot, head, tape, needs_zero)


def new_samples(rows: Rows, sensor: str) -> Rows:
    """The cycles in which a sample of this sensor arrived."""
    counts = rows[f"{sensor}_samples"]
    return rows.where(np.diff(counts, prepend=counts[:1]) > 0)
