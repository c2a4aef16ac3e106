"""Low-gain feedback on every joint, plus the feedforward that the rig's learner table asks for."""

from abc import abstractmethod

from numpy.typing import ArrayLike

from hil.bodies import Bodies
from hil.control.feedback import Feedback
from hil.control.follower import Follower
from hil.control.guidance import Guidance
from hil.control.hand import Hand
from hil.control.hand_impedance import HandImpedance
from hil.control.overrides import Overrides
from hil.control.setpoints import Setpoints
from hil.control.trajectory import Trajectory
from hil.core.controller import Controller, Observer
from hil.dynamics import Dynamics
from hil.dynamics.dynamics import dynamics_of
from hil.log.rows import Rows
from hil.models import Model
from hil.subject import RESIDUAL, WHOLE, Nominal, Subject, bind_subject, dynamics_subject, is_empty, probes
from hil.tasks.context import TaskContext
from hil.tasks.following import Following
from hil.tasks.learner import MODELS
from hil.tasks.motions import Motion
from hil.tasks.picture import draw_hand
from hil.tasks.position_joints import without_torque_learner
from hil.tasks.task import TaskSettings
from hil.tasks.tracking.arming_load import ArmingLoad
from hil.tasks.tracking.baselines import FittedDynamics, NominalDynamics
from hil.tasks.tracking.defaults import model_defaults
from hil.tasks.tracking.dynamics import InverseDynamics, ResidualDynamics
from hil.tasks.tracking.lookahead import Lookahead
from hil.tasks.tracking.physical import PayloadExchange, PhysicalDynamics
from hil.tasks.tracking.rigid_body import RigidBodyDynamics
from hil.tasks.tracking.score import HandScore, JointScore
from hil.tasks.tracking.smoother import ResidualSmoother, Smoother
from hil.tasks.tracking.suitability import check_dynamics, check_payload
from hil.tasks.tracking.withdrawal import Withdrawal
from lwpr_c import LWPR

BASELINES = ("nominal", "rigid-body")
LEAST_LEVER_M = 1e-4  # Less is the rounding in a model file.
OWN_CONTROLLER = "a controller of your own"  # What a model of such a controller records as its subject.


class TrackingSettings(TaskSettings):
    """A kind of tracking task needs to say only what the motion is."""

    @abstractmethod
    def motion(self, context: TaskContext) -> Motion: ...

    def build(self, context: TaskContext) -> "Tracking":
        return Tracking(context, self.motion(context))

    draw = staticmethod(draw_hand)


class Tracking(Following):
    takes_controller = True

    def __init__(self, context: TaskContext, motion: Motion) -> None:
        if not context.make_controller:
            context = without_torque_learner(context, range(len(context.axes)), ["nominal"])
        super().__init__(context)
        follower = Follower(context.joints, context.axes.limits)
        setpoints = Setpoints(follower)
        self.trajectory, self.motion = Trajectory(context.axes, follower), motion
        self._scored = _bodies_to_score(context)
        self.error_name = "hand error" if self._scored else "joint error"
        if context.make_controller:
            self.controllers = [setpoints, context.make_controller()]
            self.model = getattr(self.controllers[-1], "model", None)
            if {context.model, context.dynamics} - {None, self.model}:
                raise ValueError("model: your controller does not get it; hand it to the controller yourself")
            if isinstance(self.model, LWPR):
                _bind_to_controller(self.model, context)
        else:
            label = RESIDUAL if context.learner.residual and context.learner.name in MODELS else WHOLE
            defaults, subject = model_defaults(context.axes, context.rate_hz, label), _subject(context, label)
            self.sample_settings = defaults | {"metadata": subject.as_metadata()}
            if (dynamics := context.dynamics) is not None:
                check_dynamics(dynamics, context)
            elif context.model is None and context.learner.asks_for_physics and has_rigid_bodies(context):
                dynamics = dynamics_of(context.nominal_file, context.axes.names)
            self.model = dynamics or context.make_model(subject, defaults, BASELINES)
            feedforward = _feedforward(context, self.model)
            self.controllers = [setpoints, *_feedback(context, dynamics), *feedforward]
            if dynamics and dynamics.robot.links:
                self.observers = [PayloadExchange(context.joints.signals, dynamics)]

    def announcement(self, now: Rows, mass_kg: float, centre_m: ArrayLike | None) -> dict[str, ArrayLike]:
        if self.context.make_controller or not isinstance(self.model, Dynamics):
            return super().announcement(now, mass_kg, centre_m)
        centre = check_payload(self.model.robot, self.context.axes, now["position"], mass_kg, centre_m)
        return {"announced_mass": mass_kg, "announced_centre": centre, "announcing_payload": 1}

    def score(self, position: str) -> Observer:
        joints = self.context.joints
        return HandScore(joints, position, self._scored) if self._scored else JointScore(joints, position)


def _bodies_to_score(context: TaskContext) -> Bodies | None:
    """A hand on the axis of a turntable or a propeller would have no error, whatever the joints did."""
    if not context.model_file.path:
        return None
    bodies, limits = Bodies(context.model_file), context.axes.limits
    _, jacobians = bodies.hands([context.axes.home, limits["position_low"], limits["position_high"]])
    return bodies if abs(jacobians).max() > LEAST_LEVER_M else None


def has_rigid_bodies(context: TaskContext) -> bool:
    """Whether there is a model file, and its torques can be computed."""
    return bool(context.nominal_file.path) and not Bodies(context.nominal_file).closed_loop


def _nominal_dynamics(context: TaskContext) -> RigidBodyDynamics:
    return RigidBodyDynamics(context.nominal_file, context.axes.limits)


def _subject(context: TaskContext, kind: str) -> Subject:
    nominal = None
    if kind == RESIDUAL:
        dynamics = _nominal_dynamics(context)
        torques = [dynamics.evaluate(state)[0].tolist() for state in probes(4 * len(context.axes))]
        nominal = Nominal(key=context.nominal_file.key, values=torques)
    return dynamics_subject(kind, context.axes.kinds, dict(context.learner), nominal)


def _bind_to_controller(model: LWPR, context: TaskContext) -> None:
    """Only its author knows what such a controller does with a model that has learned elsewhere."""
    known = Subject.of(model)
    if is_empty(model) or (known and known.kind == OWN_CONTROLLER):
        bind_subject(model, Subject(kind=OWN_CONTROLLER, joints=context.axes.kinds))


def _feedback(context: TaskContext, dynamics: Dynamics | None) -> list[Controller]:
    """The robot may yield only where a model of its bodies carries it."""
    stages: list[Controller] = [Feedback(context.joints)]
    if dynamics and dynamics.robot.links and has_rigid_bodies(context):
        stages.append(HandImpedance(context.joints, Hand(context.nominal_file)))
        stages.append(Guidance(context.joints, context.axes.limits))
    return [*stages, Overrides(context.joints)]


def _feedforward(context: TaskContext, model: Model | None) -> list[Controller]:
    learner, limits, rate_hz = context.learner, context.axes.limits, context.rate_hz
    lookahead = Lookahead(context.joints, rate_hz, learner.lead_s, learner.memory_s)
    stages: list[Controller] = [lookahead]
    if isinstance(model, LWPR) and learner.residual:
        nominal = _nominal_dynamics(context)
        smoother: Smoother = ResidualSmoother(lookahead, rate_hz, learner.window_s, nominal)
        stages += [smoother, ResidualDynamics(lookahead, smoother, model, nominal)]
    elif limits["takes_position"].any():  # Without all the torques there are no samples.
        if learner.name == "nominal":
            stages.append(NominalDynamics(lookahead, _nominal_dynamics(context)))
    else:
        # Even where nothing learns, so that the log can be fitted afterwards.
        stages.append(smoother := Smoother(lookahead, rate_hz, learner.window_s))
        if isinstance(model, Dynamics):
            stages.append(PhysicalDynamics(lookahead, smoother, model, limits, context.guard))
        elif model is not None:
            stages.append(InverseDynamics(lookahead, smoother, model))
        elif learner.name == "nominal":
            stages.append(NominalDynamics(lookahead, _nominal_dynamics(context)))
        elif learner.name == "rigid-body":
            stages.append(FittedDynamics(lookahead, smoother, _nominal_dynamics(context), limits))
    if learner.name != "none":
        stages.append(
            ArmingLoad(lookahead, _nominal_dynamics(context) if has_rigid_bodies(context) else None, limits)
        )
    if learner.name not in ("none", "nominal"):
        stages.append(Withdrawal(context.joints, limits, context.learned_share))
    return stages
