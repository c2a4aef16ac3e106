"""Reaching: the hand follows targets in its own coordinates, by learned or analytic inverse kinematics."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hil.bodies import Bodies
from hil.control.feedback import Feedback
from hil.control.reach.analytic import AnalyticKinematics
from hil.control.reach.babbling import Babbler
from hil.control.reach.hand import HandSensor, MeasuredError, ModelledHand, SeenHand, TrueError
from hil.control.reach.learned import LearnedKinematics, model_settings
from hil.control.reach.servo import Governor, Integrator
from hil.control.reach.target import HandTarget
from hil.control.reach.view import StereoView, View
from hil.control.trajectory import Trajectory
from hil.log.rows import Rows
from hil.rig.schema import LIMITS_DTYPE, Rig
from hil.rig.sensor_schema import Vision
from hil.rig.task_schema import ReachTask
from hil.subject import REACH, Nominal, Subject, elements, probes
from hil.tasks.following import Following
from hil.tasks.motions import Array, SmoothMotion
from hil.tasks.task import Sight, Workshop, joint_kinds

DEFAULT_WIDTHS = {"m": 0.2, "px": 130.0}
DEFAULT_SPEED_LIMIT_PER_S = 5.0  # In default widths.
FARTHEST = 1e6


@dataclass(frozen=True)
class HandAxes:
    """Stands in for the rig where waypoints are checked."""

    units: dict[str, str]
    speed_limit: float

    def limits(self) -> NDArray[np.void]:
        limits = np.zeros(3, LIMITS_DTYPE)
        limits["position_low"], limits["position_high"] = -FARTHEST, FARTHEST
        limits["speed"] = self.speed_limit
        return limits


class HandEight(SmoothMotion):
    """Upright in the images, or without cameras in the model's y-z plane."""

    def __init__(self, settings: ReachTask, unit: str, centre: Array) -> None:
        self._centre, self._rate_rad_s = centre, 2 * np.pi * settings.frequency_hz
        plane = np.eye(3)[:2] if unit == "px" else np.eye(3)[1:]
        self._half_axes = (settings.width or DEFAULT_WIDTHS[unit]) * np.array([[1 / 2], [1 / 4]]) * plane

    def positions(self, times_s: Array, growth: Array) -> Array:
        swings = np.sin(self._rate_rad_s * np.outer(times_s, [1, 2]))
        return np.asarray(self._centre + growth * swings @ self._half_axes)


def _view(rig: Rig, vision: Vision | None) -> View:
    return StereoView(Bodies(rig), vision) if vision else View(Bodies(rig))


def _subject(rig: Rig, hand: HandSensor) -> Subject:
    nominal = None
    if isinstance(hand, ModelledHand):  # The file, and the choice of hand, define the model's first inputs.
        _, jacobians = Bodies(rig).hands(probes(len(rig.joints)))
        nominal = Nominal(key="model and hand", values=jacobians.reshape(-1, len(rig.joints)).tolist())
    return Subject(
        kind=REACH,
        joints=joint_kinds(rig),
        inputs=[f"{name} ({hand.unit}/s)" for name in elements(["hand_velocity"], hand.axes)]
        + elements(["position"], rig.joint_names),
        outputs=elements(["velocity"], rig.joint_names),
        nominal=nominal,
    )


class Reach(Following):
    error_name = "hand error"
    sticking_share = 0.002  # Among many slow joints one always sticks, and kinematics does not care why.

    def __init__(self, workshop: Workshop, settings: ReachTask) -> None:
        rig, joints = workshop.rig, workshop.joints
        if workshop.controller:
            raise ValueError("the reach task has its own controllers; give yours a rig with another task")
        vision = next((sensor for sensor in rig.sensors if isinstance(sensor, Vision)), None)
        if vision and rig.is_mock and not vision.mock.watches_hand:
            raise ValueError(f"sensors.{vision.name}.mock.watches_hand: the reach task needs it to be true")
        hand: HandSensor = SeenHand(joints, vision) if vision else ModelledHand(joints, _view(rig, None))
        self.sights = [Sight(vision.name, "both cameras saw the hand", "hand_seen")] if vision else []
        self._settings, self._unit = settings, hand.unit
        speed_limit = settings.speed_limit or DEFAULT_SPEED_LIMIT_PER_S * DEFAULT_WIDTHS[hand.unit]
        axes = HandAxes(dict.fromkeys(hand.axes, hand.unit), speed_limit)
        target = HandTarget(joints, hand, axes.limits(), settings.gain_per_s, rig.rate_hz)
        self.trajectory = Trajectory(axes, target.follower)

        babbler = Babbler(joints, rig, settings, workshop.seed)
        self.controllers = [target]
        self.model = workshop.make_model(_subject(rig, hand), model_settings(rig, target), ["analytic"])
        if self.model is not None:
            self.controllers.append(LearnedKinematics(joints, self.model, target, babbler, rig, settings))
        elif rig.learner.name == "analytic":
            self.controllers.append(
                AnalyticKinematics(joints, target, _view(rig.nominal(), vision), rig, settings)
            )
        servo = [
            Governor(joints, rig.limits()),
            Feedback(joints),
            Integrator(joints, rig.limits(), settings.integral_s),
        ]
        self.controllers += [babbler, *servo]
        score = TrueError(joints, hand, _view(rig, vision)) if rig.is_mock else MeasuredError(joints, hand)
        self.observers = [hand, score]

    def obstacle(self, now: Rows) -> str | None:
        return None if now["hand_seen"] else "both cameras must see the hand; check their aim and the tracker"

    def begin(self, now: Rows) -> None:
        self.motion = HandEight(self._settings, self._unit, np.array(now["hand_target"]))
        self.begin_at(now["hand_target"])
