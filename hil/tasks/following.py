"""A task that keeps the loop supplied with the waypoints of an endless motion."""

from collections import deque

from hil.control.routes import detour_bounds
from hil.control.trajectory import Trajectory
from hil.core.axes import Array
from hil.log.rows import Rows
from hil.tasks.motions import Motion
from hil.tasks.task import Task


class Following(Task):
    trajectory: Trajectory
    motion: Motion

    def begin(self, now: Rows) -> None:
        self.begin_at(now["position_desired"])

    def begin_at(self, position: Array) -> None:
        self.trajectory.restart(position)
        self._pieces, self._n_waypoints = self.motion.pieces(), 0
        # The waypoint count and the time at each piece's end.
        self._marks: deque[tuple[int, float]] = deque()

    def plan(self, now: Rows, ahead_s: float) -> None:
        if self.trajectory.n_waypoints != self._n_waypoints:  # A script has moved the robot since.
            self._pieces = self.motion.pieces()
        while self._marks and self._marks[0][0] <= now["waypoints_taken"]:
            self._marks.popleft()
        # Only pieces that the loop has not begun count as time in hand.
        while self.trajectory.send() and (
            not self._marks or self._marks[-1][1] - self._marks[0][1] < ahead_s
        ):
            piece = next(self._pieces)
            poses = self._detour(piece[1][0]) if piece[0][0] == 0 else []
            try:
                for pose in poses:
                    self.trajectory.move_to(pose)
                self.trajectory.add(*piece)
            except ValueError as error:
                raise ValueError(f"task: {error}; make the motion smaller or slower") from error
            self._n_waypoints = self.trajectory.n_waypoints
            self._marks.append((self.trajectory.n_waypoints, self.trajectory.duration_s))

    def _detour(self, goal: Array) -> list[Array]:
        """The poses to pass on the way from the plan's end to a motion's start."""
        axes = self.context.axes
        if self.trajectory.names != axes.names or self.context.clearance is None:
            return []
        return self.context.clearance.detour(self.trajectory.end_position, goal, detour_bounds(axes))

    def remarks(self) -> list[str]:
        motion = getattr(self, "motion", None)  # Some tasks make theirs when they begin.
        return motion.remarks() if motion else []
