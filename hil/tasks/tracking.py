"""Joint tracking: low-gain feedback, plus an inverse dynamics model that learns while it is used."""

from itertools import combinations_with_replacement, product
from typing import Any

import numpy as np

from hil.bodies import Bodies
from hil.control.arming_load import ArmingLoad
from hil.control.dynamics import InverseDynamics, ResidualDynamics
from hil.control.feedback import Feedback
from hil.control.follower import Follower
from hil.control.lookahead import Lookahead
from hil.control.rigid_body import FRICTION_STEP, RigidBodyDynamics
from hil.control.rivals import FittedDynamics, NominalDynamics
from hil.control.score import HandScore, JointScore
from hil.control.smoother import Smoother
from hil.control.trajectory import Trajectory
from hil.control.withdrawal import Withdrawal
from hil.core.controller import Controller
from hil.rig.schema import Rig
from hil.subject import (
    OWN_CONTROLLER,
    RESIDUAL,
    WHOLE,
    Nominal,
    Subject,
    dedicate,
    dynamics_subject,
    is_empty,
    probes,
)
from hil.tasks.following import Following
from hil.tasks.motions import Motion
from hil.tasks.task import MODELS, Workshop, joint_kinds
from hil_drivers.joints import Joints
from lwpr_c import LWPR

RIVALS = ("nominal", "rigid-body")

# The learner's inputs are scaled by these shares of each joint's range and of its speed limit.
POSITION_SCALE = 0.15
VELOCITY_SCALE = 0.25
ACCELERATION_SCALE_PER_S = 1.5
# Over all positions, velocities, accelerations and velocity changes. Torque is nearly linear in the last two.
METRICS = (5.0, 2.2, 0.4, 0.0)
EXTRAPOLATION = 1.0  # For the same reason, a faster motion than any before is predicted well.
CHANGE_CAUTION = 2.5  # Errors swing at every reversal, and the learner's default would miss light payloads.
# The trend's ridges on single inputs and on products, in seconds of samples. A nominal model has most of the
# products right already, and leaves less misfit for the single inputs to be misled by.
RIDGES_S = {WHOLE: (0.015, 0.3), RESIDUAL: (0.002, 5.0)}
REGION_RADIUS = 0.4  # Of the trend, over all positions, each as a share of its range.
SPANNED = 1e100  # As good as infinity, which a log's JSON cannot hold.
# With more, products and local least squares cost too much: as the fourth and the third power.
FEW_JOINTS = 12


def _products(n_joints: int) -> list[tuple[int, int]]:
    """Gravity's pull and inertia change with posture, and Coriolis forces go with two velocities."""
    positions, velocities, accelerations = (range(k * n_joints, (k + 1) * n_joints) for k in range(3))
    return [
        *combinations_with_replacement(positions, 2),
        *product(positions, accelerations),
        *combinations_with_replacement(velocities, 2),
    ]


def model_defaults(rig: Rig) -> dict[str, Any]:
    """Scales come from the limits and not from the stream, whose first seconds say little about the rest."""
    spans, speeds = np.array([(joint.span, joint.speed_limit) for joint in rig.joints]).T
    n_joints = len(rig.joints)
    label = RESIDUAL if rig.learner.residual and rig.learner.name in MODELS else WHOLE
    return {
        "local": "rls" if n_joints <= FEW_JOINTS else "pls",
        "input_scale": [
            *POSITION_SCALE * spans,
            *VELOCITY_SCALE * speeds,
            *ACCELERATION_SCALE_PER_S * speeds,
            *VELOCITY_SCALE * speeds,
        ],
        "step_width": [*np.outer([0, FRICTION_STEP, 0, 0], speeds).flat],
        "metric": [*np.repeat(METRICS, n_joints) / n_joints],
        "learn_metric": "narrow",
        "extrapolation": EXTRAPOLATION,
        "change_caution": CHANGE_CAUTION,
        "trend": _products(n_joints) if n_joints <= FEW_JOINTS else True,
        "trend_ridge": RIDGES_S[label][0] * rig.rate_hz,
        "product_ridge": RIDGES_S[label][1] * rig.rate_hz,
        "region_radius": [*REGION_RADIUS * spans, *np.full(3 * n_joints, SPANNED)],
        "label": label,
    }


def _subject(rig: Rig, kind: str) -> Subject:
    nominal = None
    if kind == RESIDUAL:
        dynamics = RigidBodyDynamics(rig.nominal())
        torques = [dynamics.evaluate(state)[0].tolist() for state in probes(4 * len(rig.joints))]
        nominal = Nominal(key="learner.model" if rig.learner.model else "model", values=torques)
    return dynamics_subject(kind, joint_kinds(rig), dict(rig.learner), nominal)


def _dedicate_to_controller(model: LWPR, rig: Rig) -> None:
    """Only its author knows what such a controller does with a model that has learned elsewhere."""
    known = Subject.of(model)
    if is_empty(model) or (known and known.kind == OWN_CONTROLLER):
        dedicate(model, Subject(kind=OWN_CONTROLLER, joints=joint_kinds(rig)))


def _feedforward(rig: Rig, joints: Joints, model: LWPR | None) -> list[Controller]:
    lookahead = Lookahead(joints, rig.rate_hz, rig.learner)
    smoother = Smoother(lookahead, rig.rate_hz, rig.learner.window_s)
    stages = [lookahead, smoother]  # Even where nothing learns, so that the log can be fitted afterwards.
    if rig.learner.name == "nominal":
        stages.append(NominalDynamics(lookahead, rig))
    elif rig.learner.name == "rigid-body":
        stages.append(FittedDynamics(lookahead, smoother, rig))
    elif model is not None and rig.learner.residual:
        stages.append(ResidualDynamics(lookahead, smoother, model, rig))
    elif model is not None:
        stages.append(InverseDynamics(lookahead, smoother, model))
    if rig.learner.name != "none":
        stages.append(ArmingLoad(lookahead, rig))
    if rig.learner.name not in ("none", "nominal"):
        stages.append(Withdrawal(joints, rig))
    return stages


class Tracking(Following):
    def __init__(self, workshop: Workshop, motion: Motion) -> None:
        rig, joints = workshop.rig, workshop.joints
        follower = Follower(joints, rig.limits())
        self.trajectory, self.motion = Trajectory(rig, follower), motion
        if workshop.controller:
            self.controllers = [follower, workshop.controller(joints, rig)]
            self.model = getattr(self.controllers[-1], "model", None)
            if workshop.model not in (None, self.model):
                raise ValueError("model: your controller does not get it; hand it to the controller yourself")
            if self.model is not None:
                _dedicate_to_controller(self.model, rig)
        else:
            defaults = model_defaults(rig)
            subject = _subject(rig, defaults["label"])
            self.sample_settings = defaults | {"metadata": subject.as_metadata()}
            self.model = workshop.make_model(subject, defaults, RIVALS)
            self.controllers = [follower, Feedback(joints), *_feedforward(rig, joints, self.model)]
        actual = "position_true" if rig.is_mock else "position"
        self.observers = [HandScore(joints, actual, Bodies(rig)) if rig.model else JointScore(joints, actual)]
        self.error_name = "hand error" if rig.model else "joint error"
