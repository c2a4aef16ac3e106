"""From the hand's pose to joint positions, and straight moves of the hand."""

from dataclasses import dataclass
from typing import NamedTuple

import mujoco
import numpy as np
import scipy
from numpy.typing import ArrayLike

from hil.control.follower import LIMIT_MARGIN
from hil.control.hand import Hand
from hil.core.axes import Array, Axes
from hil.description.source import ModelFile

# These lengths are shares of the reach, so that a finger and a crane are treated alike.
LEVER = 0.3  # A radian of orientation counts as this far, about the length of a hand with its tool.
CONVERGED = 1e-7  # Far below an encoder's count, so that a path's second derivative is clean.
REACHED = 1e-4
PATH_STEP = 0.01  # Between the poses that are solved along a line. A spline through them is right to 0.01 mm.
# Over this much of the hand's travel, spare joints return to the posture that they began in.
RETURN_TRAVEL = 0.3
LARGEST_RETURN = 0.1  # Of the way there, for one target. More could pass into another solution.
SETTLED = 1e-5  # Out of reach, a step this small ends the search.
# From a near pose it takes four. Out of reach, the next target goes on from where this ends.
MAX_ITERATIONS = 50
FEWEST_STEPS = 20
# Of a joint's range, in one step along a line. Only near a singularity does a joint move so far for so little.
LARGEST_STEP = 0.04
FARTHEST_M = 1e4  # Beyond any robot's world, and far from overflow.
ROTATION_ERROR = 1e-3  # A matrix that was printed with four decimals passes.


class Pose(NamedTuple):
    """Where the hand is, in the axes of the model's world.

    Attributes
    ----------
    position : ndarray of shape (3,)
        In m.
    orientation : ndarray of shape (3, 3)
        A rotation matrix, whose columns are the hand's axes.
    """

    position: Array
    orientation: Array


@dataclass(frozen=True)
class Goal:
    position: Array
    orientation: Array | None  # None leaves it free.


class Kinematics:
    def __init__(self, source: ModelFile, axes: Axes) -> None:
        if source.path is None:
            raise ValueError("the hand's pose is not known, since the rig names no model")
        self.hand, self._axes = Hand(source), axes
        margins = LIMIT_MARGIN * axes.spans
        self._bounds = axes.limits["position_low"] + margins, axes.limits["position_high"] - margins
        poses = np.random.default_rng(0).uniform(*self._bounds, (FEWEST_STEPS, len(axes)))
        places, _, jacobians = map(np.array, zip(*map(self.hand.at, poses), strict=True))
        self._reach_m = max(float(np.ptp(places, axis=0).max()) / 2, 1e-3)
        self._weights = np.repeat([1 / self._reach_m, LEVER], 3)
        self._units = np.where([unit == "m" for unit in axes.units.values()], self._reach_m, 1)
        self._turns_freely = np.linalg.matrix_rank(jacobians, 1e-6).max() == 6

    def pose(self, joints: Array) -> Pose:
        return Pose(*self.hand.at(joints)[:2])

    def goal(self, position: ArrayLike, orientation: ArrayLike | None, joints: Array) -> Goal:
        """Without an orientation, a hand keeps the one that it has at `joints`, if it has the joints for that."""
        place = np.array(position, float)
        if place.shape != (3,) or not (np.abs(place) < FARTHEST_M).all():
            raise ValueError(f"the hand's position must be three finite numbers, in m, not {place.tolist()}")
        if orientation is not None:
            return Goal(place, _rotation_matrix(orientation))
        return Goal(place, self.pose(joints).orientation if self._turns_freely else None)

    def approach(self, goal: Goal, joints: Array, posture: Array) -> tuple[Array, bool]:
        """Joints near these that bring the hand as near as it gets, and whether that is at the goal."""
        # Left to themselves, spare joints would wind up on a closed path, and a stretched elbow could bend either way.
        share = min(float(np.linalg.norm(self._error(goal, joints)[0])) / RETURN_TRAVEL, LARGEST_RETURN)
        is_in_chain = self.hand.at(joints)[2].any(axis=0)
        joints, miss = self._solve(goal, joints + share * is_in_chain * (posture - joints))
        return joints, miss < REACHED

    def line(self, start: Array, goal: Goal) -> Array:
        """Joint positions at even steps along a straight line, on which the hand turns about one axis."""
        place, axes = self.pose(start)
        turn = np.zeros(3) if goal.orientation is None else _turn(axes, goal.orientation)
        length = float(np.linalg.norm(self._error(goal, start)[0]))
        n_steps, path = max(FEWEST_STEPS, round(length / PATH_STEP)), [start]
        for step in range(1, n_steps + 1):
            share = step / n_steps
            turned = scipy.spatial.transform.Rotation.from_rotvec(share * turn).as_matrix() @ axes
            on_line = Goal(
                place + share * (goal.position - place), None if goal.orientation is None else turned
            )
            joints, miss = self._solve(on_line, path[-1])
            if miss > REACHED:
                raise _refusal(goal, (step - 1) / n_steps, self._obstacle(joints))
            path.append(joints)
        steps = np.abs(np.diff(path, axis=0)) / np.minimum(self._axes.spans, 2 * np.pi)
        if steps.max() > LARGEST_STEP:
            step, joint = np.argwhere(steps > LARGEST_STEP)[0]
            problem = f"{self._axes.names[joint]} would swing round at a singularity; pass that with move_to"
            raise _refusal(goal, step / n_steps, problem)
        return np.array(path)

    def _obstacle(self, joints: Array) -> str:
        is_at_limit = (joints <= self._bounds[0]) | (joints >= self._bounds[1])
        if (is_at_limit := is_at_limit & self.hand.at(joints)[2].any(axis=0)).any():
            return f"{self._axes.names[is_at_limit.argmax()]} is at its position_limits"
        hint = "" if self._turns_freely else "; this robot cannot choose the hand's orientation freely"
        return f"it is out of reach, or the arm is at a singularity{hint}"

    def _error(self, goal: Goal, joints: Array) -> tuple[Array, Array]:
        """What is left to the goal and its Jacobian, both without units."""
        place, axes, jacobian = self.hand.at(joints)
        error = goal.position - place
        if goal.orientation is not None:
            error = np.concatenate([error, _turn(axes, goal.orientation)])
        weights = self._weights[: len(error)]
        return weights * error, weights[:, None] * jacobian[: len(error)] * self._units

    def _solve(self, goal: Goal, joints: Array) -> tuple[Array, float]:
        """Least squares, damped by the size of the error, which is steady at singularities and out of reach."""
        low, high = np.minimum(self._bounds[0], joints), np.maximum(self._bounds[1], joints)
        error, jacobian = self._error(goal, joints)
        for _ in range(MAX_ITERATIONS):
            if (miss := np.sqrt(error @ error)) < CONVERGED:
                break
            damping = miss * np.eye(len(error))
            step = jacobian.T @ np.linalg.solve(jacobian @ jacobian.T + damping, error)
            if (is_stopped := np.where(step > 0, joints >= high, joints <= low)).any():
                jacobian = jacobian * ~is_stopped
                step = jacobian.T @ np.linalg.solve(jacobian @ jacobian.T + damping, error)
            if miss > REACHED and np.abs(step).max() < SETTLED:
                break
            joints = np.clip(joints + step * self._units, low, high)
            error, jacobian = self._error(goal, joints)
        return joints, float(np.linalg.norm(error))


def _refusal(goal: Goal, share: float, problem: str) -> ValueError:
    place = goal.position.round(3).tolist()
    return ValueError(
        f"the hand cannot go straight to {place} m: after {100 * share:.0f} % of the way, {problem}"
    )


def _turn(start: Array, end: Array) -> Array:
    """The rotation vector from one orientation to another."""
    quaternion, turn = np.empty(4), np.empty(3)
    mujoco.mju_mat2Quat(quaternion, (end @ start.T).ravel())
    mujoco.mju_quat2Vel(turn, quaternion, 1)
    return turn


def _rotation_matrix(orientation: ArrayLike) -> Array:
    is_rotation = isinstance(orientation, scipy.spatial.transform.Rotation)
    matrix = np.array(orientation.as_matrix() if is_rotation else orientation, float)  # type: ignore[union-attr]
    if matrix.shape != (3, 3):
        raise ValueError(
            "the hand's orientation must be a 3 × 3 rotation matrix or one scipy Rotation, "
            "which takes quaternions and angles in a stated order"
        )
    is_bounded = (np.abs(matrix) < 2).all()
    if not (
        is_bounded
        and np.abs(matrix.T @ matrix - np.eye(3)).max() < ROTATION_ERROR
        and np.linalg.det(matrix) > 0
    ):
        raise ValueError("the hand's orientation is no rotation: its columns must be right-handed unit axes")
    left, _, right = np.linalg.svd(matrix)
    return np.asarray(left @ right)
