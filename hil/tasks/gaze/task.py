"""The task "gaze"."""

import math
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from hil.control.feedback import Feedback
from hil.control.follower import Follower
from hil.control.trajectory import Trajectory
from hil.core.axes import Array
from hil.core.controller import Observer
from hil.head.geometry import Head, find_head
from hil.subject import Subject, elements
from hil.tasks.clear_motion import kept_clear
from hil.tasks.context import TaskContext
from hil.tasks.following import Following
from hil.tasks.gaze.eyes import eye_joints
from hil.tasks.gaze.head_motion import HEAD_MOTION, HeadMotionFilter
from hil.tasks.gaze.learning import FeedbackErrorLearning
from hil.tasks.gaze.motion import head_motion
from hil.tasks.gaze.picture import draw_slip
from hil.tasks.gaze.reflexes import Reflexes
from hil.tasks.gaze.score import MeasuredSlip
from hil.tasks.task import TaskSettings, VisibilityCheck
from hil_calib.chain import UP
from hil_calib.rotation import nearest_rotation, rotation_about
from hil_drivers.sensors.gyro.driver import GyroSettings
from hil_drivers.sensors.settings import require_sensor
from hil_drivers.sensors.vision.decoder import SIDES
from hil_drivers.sensors.vision.driver import VisionSettings

SUBJECT = "eye torques for gaze"  # Stored models record it.
# Each is the best of `python -m benchmarks.gaze --tune`.
LOCAL_MODELS: dict[str, Any] = {
    "input_scale": [0.15] * 3 + [1.2] * 3,
    "step_width": [0] * 3 + [0.04] * 3,  # Friction reverses with the head.
    "forgetting_start": 0.999,
}
LINEAR_MODEL: dict[str, Any] = {
    "input_scale": [0.25] * 3 + [0.3] * 3,
    "ridge": 1.0,
    "forgetting_start": 0.998,
    "forgetting_end": 0.998,
}


class GazeTask(TaskSettings):
    """The neck moves the head, and the eyes stay on a target."""

    kind: str = "gaze"
    motion: Literal["sine", "irregular"] = "sine"
    amplitude_rad: Annotated[float, Field(ge=0, le=1.5)] | None = None  # The paper's, or as much as fits.
    # The sine of Vijayakumar et al. (2001), §3.3.
    frequency_hz: Annotated[float, Field(gt=0, le=5)] = 0.8
    # Below the 1 that gaze needs. The rest is left to be learned.
    vestibular_gain: Annotated[float, Field(ge=0, le=2)] = 0.7
    # Images are late, so much more would oscillate.
    slip_gain_per_s: Annotated[float, Field(ge=0, le=20)] = 4.0
    # From 1 up, the delayed slip velocity would feed itself.
    slip_velocity_gain: Annotated[float, Field(ge=0, lt=1)] = 0.3

    def build(self, context: TaskContext) -> "Gaze":
        return Gaze(context, self)

    draw = staticmethod(draw_slip)


def _motion_filter(context: TaskContext, head: Head) -> HeadMotionFilter:
    axes, gyro = context.axes, require_sensor(context.sensors, GyroSettings)
    sight = nearest_rotation(sum(eye.rotation for eye in head.eyes))
    # The pan counts from where the head faces at zero, or as near to zero as its joints can come.
    x, y, _ = (
        head.rotation(np.clip(0, axes.limits["position_low"], axes.limits["position_high"])) @ sight[:, 1]
    )
    base = rotation_about(UP, math.atan2(x, y))
    return HeadMotionFilter(context.joints, head.joints, head.chain.axes, base, sight, gyro.name)


def _undamped_inertias(context: TaskContext, head: Head) -> Array:
    """What each joint has beyond a damping ratio of 0.7. Only that resonates, and the rest would only add noise."""
    kp, kd = (context.joints.signals.view(key) for key in ("kp", "kd"))
    damped = np.divide(kd**2, 2 * kp, out=np.full(len(kp), np.inf), where=kp > 0)
    return np.asarray(np.maximum(head.inertias_kg_m2 - damped, 0))


def _subject(context: TaskContext, neck: list[int], eyes: list[int], settings: GazeTask) -> Subject:
    """The model gives the torque, or for a drive that takes positions the angle, that the reflexes leave out."""
    names, signals = context.axes.names, context.joints.signals
    parts = {j: "angle" if context.axes.limits["takes_position"][j] else "torque" for j in eyes}
    return Subject(
        kind=SUBJECT,
        joints=[context.axes.kinds[j] for j in neck + eyes],
        inputs=elements(["head_motion"], HEAD_MOTION),
        outputs=[f"{parts[j]}_learned.{names[j]}" for j in eyes],
        settings={"task.vestibular_gain": settings.vestibular_gain}
        | {f"joints.{names[j]}.{key}": signals.view(key)[j] for j in eyes for key in ("kp", "kd")},
    )


class Gaze(Following):
    """The neck tracks its waypoints under feedback alone. The reflexes overrule the eyes' waypoints."""

    error_name = "retinal slip"

    def __init__(self, context: TaskContext, settings: GazeTask) -> None:
        head = find_head(context.head, context.axes, context.model_file)
        eyes = eye_joints(head)
        super().__init__(context)
        axes, joints = context.axes, context.joints
        self.n_eyes, self.vision = len(head.eyes), require_sensor(context.sensors, VisionSettings)
        follower = Follower(joints, axes.limits)
        self.trajectory = Trajectory(axes, follower)
        motion = head_motion(
            axes, head, eyes, settings.motion, settings.amplitude_rad, settings.frequency_hz, context.seed
        )
        self.motion = kept_clear(motion, context)
        motion_filter = _motion_filter(context, head)
        reflexes = Reflexes(joints, self.n_eyes, eyes, axes.limits, self.vision.name, settings)
        self.controllers = [follower, motion_filter, reflexes, Feedback(joints)]
        defaults = LINEAR_MODEL if context.learner.name == "linear" else LOCAL_MODELS
        self.model = context.make_model(_subject(context, head.neck, eyes.joints, settings), defaults)
        if self.model is not None:
            self.controllers.append(
                FeedbackErrorLearning(
                    joints,
                    self.model,
                    reflexes,
                    axes.limits,
                    _undamped_inertias(context, head),
                    self.vision,
                    context.rate_hz,
                )
            )
        self.visibility_checks = [
            VisibilityCheck(
                self.vision.name, f"the {side} eye saw the target", f"{self.vision.name}_seen", eye
            )
            for eye, side in enumerate(SIDES[: self.n_eyes])
        ]

    def score(self, position: str) -> Observer:
        return MeasuredSlip(self.context.joints, self.n_eyes, f"{self.vision.name}_slip")
