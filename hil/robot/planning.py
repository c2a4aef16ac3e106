"""Motions that are planned ahead, and waiting for them."""

import math
import os
from pathlib import Path

from numpy.typing import ArrayLike

from hil.control.trajectory import Trajectory
from hil.robot.lifecycle import Lifecycle
from hil.waypoints.file import read_waypoints
from hil_drivers.cycle import Mode

PLAN_AHEAD_S = 2.0  # A script may stall this long before the motion brakes.


class Planning(Lifecycle):
    def wait(self, seconds: float | None = None) -> None:
        """Wait this long, or until the planned motion is done. Raises FaultError if the robot faults."""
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
        self._require_running()
        self.session.task.plan(self.signals(), PLAN_AHEAD_S)
        end_s = self.time_s + seconds
        while (left_s := end_s - self.time_s) > 0.5 / self.rig.rate_hz:
            self.wait(min(left_s, PLAN_AHEAD_S / 4))
            if self.mode != Mode.RUNNING:
                self._raise_fault()
                return
            self.session.task.plan(self.signals(), PLAN_AHEAD_S)

    def move_to(self, position: ArrayLike, duration_s: float | None = None) -> None:
        """Plan a smooth move that ends at rest, after what is planned already."""
        self._trajectory().move_to(position, duration_s)
        self._send_plan()

    def follow(
        self,
        times_s: ArrayLike,
        positions: ArrayLike,
        velocities: ArrayLike | None = None,
        accelerations: ArrayLike | None = None,
    ) -> None:
        """Add waypoints, at times that count from the end of the plan. Returns once the loop has them all."""
        self._trajectory().add(times_s, positions, velocities, accelerations)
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

    def _trajectory(self) -> Trajectory:
        self._require_running()
        if self.session.task.trajectory is None:
            raise ValueError(f"the task {self.rig.task.kind} takes no joint waypoints")
        return self.session.task.trajectory

    def _send_plan(self) -> None:
        trajectory = self._trajectory()
        self._wait_for(lambda now: now["mode"] != Mode.RUNNING or trajectory.send())
