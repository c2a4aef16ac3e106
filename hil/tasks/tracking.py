"""Joint tracking: low-gain feedback, plus an inverse dynamics model that learns while it is used."""

from collections import deque
from typing import Any

import numpy as np

from hil.bodies import Bodies
from hil.control.dynamics import InverseDynamics, ResidualDynamics, Sampler
from hil.control.feedback import Feedback
from hil.control.follower import Follower
from hil.control.rivals import FittedDynamics, NominalDynamics
from hil.control.score import HandScore, JointScore
from hil.control.trajectory import Trajectory
from hil.core.controller import Controller
from hil.log.rows import Rows
from hil.rig.schema import Rig
from hil.tasks.motions import Array, Motion
from hil.tasks.task import MODELS, Task, Workshop
from hil_drivers.joints import Joints
from lwpr_c import LWPR

WHOLE, RESIDUAL = "inverse dynamics", "residual inverse dynamics"  # Labels in model files.
RIVALS = {"nominal": NominalDynamics, "rigid-body": FittedDynamics}

# The learner's inputs are scaled by these shares of each joint's range and of its speed limit.
POSITION_SCALE = 0.1
VELOCITY_SCALE = 0.25
ACCELERATION_SCALE_PER_S = 1.5
FRICTION_STEP = 0.008  # Of the speed limit: dry friction reverses within about this speed.
# Over all positions, velocities and accelerations. Torque is nearly linear in the last, so there fields are widest.
METRICS = (1.6, 2.8, 1.0)
EXTRAPOLATION = 1.0  # For the same reason, a faster motion than any before is predicted well.
CHANGE_CAUTION = (
    1.5  # Errors swing at every reversal, and the learner's own default would miss most payloads.
)


def model_defaults(rig: Rig) -> dict[str, Any]:
    """Scales come from the limits and not from the stream, whose first seconds say little about the rest."""
    spans, speeds = np.array([(joint.span, joint.speed_limit) for joint in rig.joints]).T
    return {
        "input_scale": [
            *POSITION_SCALE * spans,
            *VELOCITY_SCALE * speeds,
            *ACCELERATION_SCALE_PER_S * speeds,
        ],
        "step_width": [*0 * spans, *FRICTION_STEP * speeds, *0 * speeds],
        "metric": [*np.repeat(METRICS, len(spans)) / len(spans)],
        "learn_metric": "narrow",
        "extrapolation": EXTRAPOLATION,
        "change_caution": CHANGE_CAUTION,
        "label": RESIDUAL if rig.learner.residual and rig.learner.name in MODELS else WHOLE,
    }


def _check_meaning(model: LWPR, wanted: str) -> None:
    """A whole model on top of the nominal one would carry the robot's weight twice, and a residual alone not at all."""
    if (model.settings["label"] == RESIDUAL) != (wanted == RESIDUAL):
        is_residual = wanted != RESIDUAL
        raise ValueError(
            f"learner.residual: the model holds the {'residual alone' if is_residual else 'whole dynamics'}; "
            f"set this key to {str(is_residual).lower()}, or start from an empty model"
        )


def _feedforward(rig: Rig, joints: Joints, model: LWPR | None) -> Controller:
    if rig.learner.name in RIVALS:
        return RIVALS[rig.learner.name](joints, rig)
    if model is None:
        return Sampler(joints, rig.rate_hz, rig.learner)
    if rig.learner.residual:
        return ResidualDynamics(joints, model, rig)
    return InverseDynamics(joints, model, rig.rate_hz, rig.learner)


class Tracking(Task):
    trajectory: Trajectory

    def __init__(self, workshop: Workshop, motion: Motion) -> None:
        rig, joints = workshop.rig, workshop.joints
        follower = Follower(joints, rig.limits())
        self.trajectory = Trajectory(rig, follower)
        self._motion = motion
        if workshop.controller:
            self.controllers = [follower, workshop.controller(joints, rig)]
            self.model = getattr(self.controllers[-1], "model", None)
        else:
            self.sample_settings = defaults = model_defaults(rig)
            self.model = workshop.make_model(3 * joints.count, joints.count, defaults, [*RIVALS])
            if self.model is not None:
                _check_meaning(self.model, defaults["label"])
            self.controllers = [follower, Feedback(joints), _feedforward(rig, joints, self.model)]
        actual = "position_true" if rig.is_mock else "position"
        self.observers = [HandScore(joints, actual, Bodies(rig)) if rig.model else JointScore(joints, actual)]
        self.error_name = "hand error" if rig.model else "joint error"

    def begin(self, now: Rows) -> None:
        self._begin_at(now["position_desired"])

    def _begin_at(self, position: Array) -> None:
        self.trajectory.restart(position)
        self._pieces, self._n_waypoints = self._motion.pieces(), 0
        # The waypoint count and the time at each piece's end.
        self._marks: deque[tuple[int, float]] = deque()

    def plan(self, now: Rows, ahead_s: float) -> None:
        if self.trajectory.n_waypoints != self._n_waypoints:  # A script has moved the robot since.
            self._pieces = self._motion.pieces()
        while self._marks and self._marks[0][0] <= now["waypoints_taken"]:
            self._marks.popleft()
        # Only pieces that the loop has not begun count as time in hand.
        while self.trajectory.send() and (
            not self._marks or self._marks[-1][1] - self._marks[0][1] < ahead_s
        ):
            try:
                self.trajectory.add(*next(self._pieces))
            except ValueError as error:
                raise ValueError(f"task: {error}; make the motion smaller or slower") from error
            self._n_waypoints = self.trajectory.n_waypoints
            self._marks.append((self.trajectory.n_waypoints, self.trajectory.duration_s))
