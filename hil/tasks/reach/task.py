"""The task "reach"."""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat

from hil.bodies import Bodies
from hil.control.trajectory import Trajectory
from hil.core.axes import Array, Axes
from hil.core.controller import Observer
from hil.core.limits import LIMITS_DTYPE
from hil.log.rows import Rows
from hil.subject import START_AFRESH, Nominal, Subject, elements, is_empty, probes
from hil.tasks.context import TaskContext
from hil.tasks.following import Following
from hil.tasks.motions import SmoothMotion
from hil.tasks.picture import draw_hand
from hil.tasks.reach.analytic import AnalyticKinematics
from hil.tasks.reach.avoidance import Avoidance
from hil.tasks.reach.babbling import Babbler
from hil.tasks.reach.hand import HandSensor, MeasuredError, ModelledHand, SeenHand
from hil.tasks.reach.learned import LearnedKinematics, model_settings
from hil.tasks.reach.servo import IntegralFeedback, VelocityLimiter
from hil.tasks.reach.target import HandTarget
from hil.tasks.reach.view import StereoView, View
from hil.tasks.task import TaskSettings, VisibilityCheck
from hil_drivers.sensors.settings import find_sensor
from hil_drivers.sensors.vision.driver import VisionSettings
from lwpr_c import LWPR

SUBJECT = "inverse kinematics"  # Stored models record it.
DEFAULT_WIDTHS = {"m": 0.2, "px": 130.0}  # About the same figure, at arm's length from the cameras.
DEFAULT_SPEED_LIMIT_PER_S = 5.0  # In default widths: three times what the default eight needs.
FARTHEST = 1e6  # The hand has no position limits of its own.
FORMAT_1_HAND_SCALE = 0.3  # Of the hand's speed limit.
OTHER_UNIT_RATIO = 100  # The hand's usual speed is 650 times as many px as m.


class ReachTask(TaskSettings):
    """The hand draws an eight by inverse kinematics. Its coordinates are px with cameras, and else m."""

    kind: str = "reach"
    width: PositiveFloat | None = None  # 130 px or 0.2 m, if left out.
    frequency_hz: Annotated[float, Field(gt=0, le=5)] = 0.5
    speed_limit: PositiveFloat | None = None  # Of the hand along each axis: 650 px/s or 1 m/s, if left out.
    gain_per_s: Annotated[float, Field(ge=0, le=20)] = 5.0  # Stable with images that are up to 0.1 s late.
    # A tenth of that, so that the posture yields to the hand.
    posture_gain_per_s: Annotated[float, Field(ge=0, le=10)] = 0.5
    # α of the learner's posture cost. It costs about that share of the hand's speed.
    posture_weight: Annotated[float, Field(ge=0, le=1)] = 0.01
    # Of the analytic solution. More slows the hand, and less races the joints near a singularity.
    damping: Annotated[float, Field(ge=1e-6, le=1)] = 0.002
    # Of the joints' feedback. Shorter overshoots, and longer lets the joints sag.
    integral_s: Annotated[float, Field(ge=0.02, le=100)] = 0.3
    babble_s: Annotated[float, Field(ge=0, le=86_400)] = 0.0
    babble_share: Annotated[float, Field(ge=0, le=0.8)] = 0.2  # Of the way from home to the nearer limit.

    def build(self, context: TaskContext) -> "Reach":
        return Reach(context, self)

    draw = staticmethod(draw_hand)


class HandEight(SmoothMotion):
    """An eight that is upright in the images, or without cameras in the model's y-z plane."""

    def __init__(self, settings: ReachTask, unit: str, centre: Array) -> None:
        self._centre, self._rate_rad_s = centre, 2 * np.pi * settings.frequency_hz
        plane = np.eye(3)[:2] if unit == "px" else np.eye(3)[1:]
        self._half_axes = (settings.width or DEFAULT_WIDTHS[unit]) * np.array([[1 / 2], [1 / 4]]) * plane

    def positions(self, times_s: Array, growth: Array) -> Array:
        swings = np.sin(self._rate_rad_s * np.outer(times_s, [1, 2]))
        return np.asarray(self._centre + growth * swings @ self._half_axes)


def _hand_axes(hand: HandSensor, speed_limit: float | None) -> Axes:
    limits = np.zeros(3, LIMITS_DTYPE)
    limits["position_low"], limits["position_high"] = -FARTHEST, FARTHEST
    limits["speed"] = speed_limit or DEFAULT_SPEED_LIMIT_PER_S * DEFAULT_WIDTHS[hand.unit]
    return Axes(dict.fromkeys(hand.axes, hand.unit), limits, np.zeros(3))


def _nominal_view(context: TaskContext, vision: VisionSettings | None) -> View:
    bodies = Bodies(context.nominal_file)
    if vision is None:
        return View(bodies)
    key = f"sensors.{vision.name}.cameras"
    if vision.cameras is None:
        raise ValueError(f"{key}: missing; the analytic solution needs their bodies and pixels_per_rad")
    return StereoView(bodies, vision.cameras, f"{key}.bodies")


def _subject(context: TaskContext, hand: HandSensor) -> Subject:
    axes, nominal = context.axes, None
    if isinstance(hand, ModelledHand):  # The file, and the choice of hand, define the model's first inputs.
        _, jacobians = Bodies(context.model_file).hands(probes(len(axes)))
        nominal = Nominal(key="model and hand", values=jacobians.reshape(-1, len(axes)).tolist())
    return Subject(
        kind=SUBJECT,
        joints=axes.kinds,
        inputs=[f"{name} ({hand.unit}/s)" for name in elements(["hand_velocity"], hand.axes)]
        + elements(["position"], axes.names),
        outputs=elements(["velocity"], axes.names),
        nominal=nominal,
    )


def _check_hand_unit(model: LWPR, usual_scale: list[float]) -> None:
    """A model of format 1 has no record of its subject, but its first input scale came from the hand's speed."""
    scale = model.settings["input_scale"]
    if is_empty(model) or Subject.of(model) or len(scale or ()) != len(usual_scale) or not scale[0]:
        return
    if not 1 / OTHER_UNIT_RATIO < scale[0] / usual_scale[0] < OTHER_UNIT_RATIO:
        raise ValueError(
            "the model's input scales show that it has the hand in other coordinates, px with cameras or m "
            f"without; choose another, {START_AFRESH}"
        )


class Reach(Following):
    error_name = "hand error"
    sticking_share = 0.002  # Among many slow joints one always sticks, and kinematics does not care why.

    def __init__(self, context: TaskContext, settings: ReachTask) -> None:
        super().__init__(context)
        axes, joints, self._settings = context.axes, context.joints, settings
        self.vision = vision = find_sensor(context.sensors, VisionSettings)
        self.hand = hand = (
            SeenHand(joints, vision) if vision else ModelledHand(joints, View(Bodies(context.model_file)))
        )
        self.observers = [hand]
        self.visibility_checks = (
            [VisibilityCheck(vision.name, "both cameras saw the hand", "hand_seen")] if vision else []
        )
        solution = np.zeros(len(axes))  # The inverse kinematics' joint velocities.
        babbler = Babbler(joints, solution, axes, settings, context.seed)
        hand_axes = _hand_axes(hand, settings.speed_limit)
        target = HandTarget(joints, hand, hand_axes.limits, settings.gain_per_s, context.rate_hz)
        self.trajectory = Trajectory(hand_axes, target.follower)

        self.controllers = [target]
        defaults = model_settings(axes, target)
        if context.model is not None:  # The scales then serve only to recognise a model of format 1.
            defaults["input_scale"][:3] = FORMAT_1_HAND_SCALE * hand_axes.limits["speed"]
            _check_hand_unit(context.model, defaults["input_scale"])
        self.model = context.make_model(_subject(context, hand), defaults, ["analytic"])
        if self.model is not None:
            self.controllers.append(
                LearnedKinematics(joints, self.model, target, babbler, solution, axes, settings)
            )
        elif context.learner.name == "analytic":
            view = _nominal_view(context, vision)
            self.controllers.append(AnalyticKinematics(joints, target, view, solution, axes, settings))
        feedback = IntegralFeedback(joints, axes.limits, settings.integral_s)
        avoidance = Avoidance(context.clearance, axes) if context.clearance else None
        self.controllers += [babbler, VelocityLimiter(joints, axes.limits, avoidance), feedback]

    def score(self, position: str) -> Observer:
        return MeasuredError(self.context.joints, self.hand)

    def arming_problem(self, now: Rows) -> str | None:
        return None if now["hand_seen"] else "both cameras must see the hand; check their aim and the tracker"

    def begin(self, now: Rows) -> None:
        self.motion = HandEight(self._settings, self.hand.unit, np.array(now["hand_target"]))
        self.begin_at(now["hand_target"])
