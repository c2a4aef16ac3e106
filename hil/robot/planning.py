"""Motions that are planned ahead, and waiting for them."""

import math
import os
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from hil.control.kinematics import Kinematics, Pose
from hil.control.routes import check_path, route
from hil.control.setpoints import Compliance, Request
from hil.control.trajectory import Trajectory
from hil.core.axes import Array
from hil.description.clearance import Clearance
from hil.robot.lifecycle import Lifecycle
from hil.waypoints.file import read_waypoints
from hil_drivers.cycle import Mode

PLAN_AHEAD_S = 2.0  # A script may stall this long before the motion brakes.


class Planning(Lifecycle):
    _has_left_plan = False  # The joints are no longer where the plan ends.
    _is_streaming = False  # And that is because of live targets, which may go on.

    def wait(self, seconds: float | None = None) -> None:
        """Wait this long, or until the motion is done. Raises FaultError if the robot faults."""
        if seconds is None and (self._has_left_plan or self._is_guided()):
            self._require_running()
            self._await_rest()
            return
        if seconds is None:
            n_planned = self._trajectory().n_waypoints
            self._wait_for(
                lambda now: (
                    now["mode"] != Mode.RUNNING or (now["waypoints_taken"] >= n_planned and now["holding"])
                )
            )
            return
        if not 0 <= seconds < math.inf:
            raise ValueError(f"cannot wait for {seconds} seconds")
        self._require_open()
        self._let_pass(lambda now: now["fault"] != 0, seconds)
        self._raise_fault()

    def perform(self, seconds: float) -> None:
        """Carry out the rig's own task. It stays planned a few seconds further, so the next call joins on.

        It returns early if another thread calls stop().
        """
        if not seconds >= 0:
            raise ValueError(f"cannot perform for {seconds} seconds")
        self._resume_plan()
        self.session.task.plan(self.signals(), PLAN_AHEAD_S)
        end_s = self.time_s + seconds
        while (left_s := end_s - self.time_s) > 0.5 / self.rig.rate_hz:
            self.wait(min(left_s, PLAN_AHEAD_S / 4))
            if self.mode != Mode.RUNNING:
                self._raise_fault()
                return
            self.session.task.plan(self.signals(), PLAN_AHEAD_S)

    def move_to(
        self, position: ArrayLike, duration_s: float | None = None, *, keep_clear: bool = True
    ) -> None:
        """Plan a smooth move that ends at rest, after what is planned already.

        Where the model says that the robot would hit itself or the floor, it takes a longer way, or is refused.
        """
        self._trajectory().move_to(position, duration_s, self._route if keep_clear else None)
        self._send_plan()

    def move_hand_to(
        self,
        position: ArrayLike,
        orientation: ArrayLike | None = None,
        duration_s: float | None = None,
        *,
        keep_clear: bool = True,
    ) -> None:
        """Plan a move of the hand on a straight line, after what is planned already. It begins and ends at rest.

        The position is in m, and the orientation a rotation matrix or a scipy Rotation, both in the model's world.
        Without one, the hand keeps its own, if it has six joints to do that with.
        """
        trajectory = self._trajectory()
        if trajectory.names != self._axes.names:
            raise ValueError(f"the task {self.rig.task.kind} moves the hand by itself; use move_to")

        def path_from(start: Array) -> Array:
            path = self._kinematics.line(start, self._kinematics.goal(position, orientation, start))
            if keep_clear and self._clearance:
                check_path(self._clearance, path)
            return path

        trajectory.move_along(path_from, duration_s)
        self._send_plan()

    def hand_pose(self, position: ArrayLike | None = None) -> Pose:
        """The hand's position and orientation by the rig's model, now or for these joint positions."""
        return self._kinematics.pose(self._joints_or_now(position))

    def hand_jacobian(self, position: ArrayLike | None = None) -> Array:
        """6 × n_joints: the hand's velocity and then its spin, in the world's axes, for each joint's speed."""
        return self._kinematics.hand.at(self._joints_or_now(position))[2]

    def follow(
        self,
        times_s: ArrayLike,
        positions: ArrayLike,
        velocities: ArrayLike | None = None,
        accelerations: ArrayLike | None = None,
    ) -> None:
        """Add waypoints, at times that count from the end of the plan. Returns once the loop has them all."""
        self._trajectory().add(times_s, positions, velocities, accelerations, route=self._route)
        self._send_plan()

    def follow_csv(self, path: str | os.PathLike[str]) -> None:
        self.follow(*read_waypoints(Path(path), self._trajectory().units))

    def babble(self, seconds: float) -> None:
        """Finish the planned motion, then move every joint at random about its home, to learn from that."""
        if "babble_left_s" not in self.signals():
            raise ValueError(f"the task {self.rig.task.kind} does not babble; reach does")
        if not 0 <= seconds < math.inf:
            raise ValueError(f"cannot babble for {seconds} seconds")
        self.wait()
        self.session.post(babble_left_s=seconds)
        self.wait(seconds)
        self._wait_for(lambda now: now["mode"] != Mode.RUNNING or now["babble_left_s"] <= 0)

    @cached_property
    def _kinematics(self) -> Kinematics:
        return Kinematics(self.rig.nominal_file, self._axes)

    @property
    def _clearance(self) -> Clearance | None:
        return self.session.task.context.clearance

    def _route(self, start: Array, goal: Array) -> list[Array]:
        if self._trajectory().names != self._axes.names or self._clearance is None:
            return []
        return route(self._clearance, self._axes, start, goal)

    def _joints_or_now(self, position: ArrayLike | None) -> Array:
        return self.read("position") if position is None else self._per_joint("position", position)

    def _per_joint(self, name: str, values: ArrayLike) -> Array:
        numbers = np.array(values, float)
        if numbers.shape != (len(self._axes),):
            raise ValueError(
                f"{name} must be {len(self._axes)} numbers ({', '.join(self._axes.names)}), not {numbers.shape}"
            )
        if not (is_finite := np.isfinite(numbers)).all():
            raise ValueError(f"{name} must be finite, and is not for {self._axes.names[is_finite.argmin()]}")
        return numbers

    def _is_guided(self) -> bool:
        now = self.signals()
        return "compliance" in now.signals and int(now["compliance"]) == Compliance.GUIDED

    def _require_free(self) -> None:
        """Armed, and in nobody's hands."""
        self._require_running()
        if self._is_guided():
            raise RuntimeError("the robot is being guided by hand; end that with block first")

    def _leave_plan(self, **inputs: ArrayLike) -> None:
        """Drop the plan or the live target, and brake."""
        self._has_left_plan, self._is_streaming = True, False
        self.session.post(target_request=Request.BRAKE, **inputs)

    def _await_rest(self) -> None:
        self.session.await_cycles()
        self._wait_for(lambda now: now["mode"] != Mode.RUNNING or now["holding"])

    def _come_to_rest(self) -> None:
        self._leave_plan()
        self._await_rest()

    def _resume_plan(self) -> None:
        self._require_free()
        if self._has_left_plan:
            self._come_to_rest()
            self._require_running()
            self.session.task.begin(self.signals())
            self._has_left_plan = False

    def _trajectory(self) -> Trajectory:
        self._resume_plan()
        if self.session.task.trajectory is None:
            raise ValueError(f"the task {self.rig.task.kind} takes no joint waypoints")
        return self.session.task.trajectory

    def _send_plan(self) -> None:
        trajectory = self._trajectory()
        self._wait_for(lambda now: now["mode"] != Mode.RUNNING or trajectory.send())
