"""The task "gaze"."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from hil.control.feedback import Feedback
from hil.control.follower import Follower
from hil.control.trajectory import Trajectory
from hil.core.axes import Array
from hil.core.controller import Observer
from hil.subject import Subject, elements
from hil.tasks.context import TaskContext
from hil.tasks.following import Following
from hil.tasks.gaze.learning import FeedbackErrorLearning
from hil.tasks.gaze.picture import draw_slip
from hil.tasks.gaze.reflexes import HEAD_MOTION, HeadMotionFilter, Reflexes
from hil.tasks.gaze.score import MeasuredSlip
from hil.tasks.motions import Drift, SmoothMotion, motion_rng
from hil.tasks.position_joints import without_torque_learner
from hil.tasks.task import TaskSettings, VisibilityCheck
from hil_drivers.sensors.gyro.driver import GyroSettings
from hil_drivers.sensors.settings import require_sensor
from hil_drivers.sensors.vision.decoder import SIDES
from hil_drivers.sensors.vision.driver import VisionSettings

SUBJECT = "eye torques for gaze"  # Stored models record it.
# Each is the best of `python -m benchmarks.gaze --tune`.
LOCAL_MODELS: dict[str, Any] = {
    "input_scale": [0.15] * 3 + [0.7] * 3,
    "step_width": [0] * 3 + [0.04] * 3,  # Friction reverses with the head.
    "forgetting_start": 0.99,
}
LINEAR_MODEL: dict[str, Any] = {
    "input_scale": [0.25] * 3 + [0.3] * 3,
    "ridge": 1.0,
    "forgetting_start": 0.998,
    "forgetting_end": 0.998,
}
TILT_SHARE = 0.6  # Of the pan's amplitude, since a neck has less range in tilt.


class GazeTask(TaskSettings):
    """The neck moves the head, and the eyes stay on a target."""

    kind: str = "gaze"
    motion: Literal["sine", "irregular"] = "sine"
    # With frequency_hz, the sine of Vijayakumar et al. (2001), §3.3.
    amplitude_rad: Annotated[float, Field(ge=0, le=1.5)] = 0.25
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


class HeadMotion(SmoothMotion):
    """A sine in pan, or in pan and tilt a sum of sines whose size and pace drift."""

    def __init__(self, home: Array, neck: list[int], settings: GazeTask, seed: int) -> None:
        rng = motion_rng(seed)
        self._settings, self._home = settings, home
        self._tilt, _, self._pan = neck
        # A slow, a middle and a fast sine for each joint, in bands that do not overlap.
        self._shares = rng.uniform([[0.25], [0.6], [1.0]], [[0.5], [0.9], [1.4]], (3, 2)).ravel()
        self._phases = rng.uniform(0, 2 * np.pi, 6)
        self._pace, self._size = Drift(rng, 6), Drift(rng, 6)

    def positions(self, times_s: Array, growth: Array) -> Array:
        rate_rad_s = 2 * np.pi * self._settings.frequency_hz
        swings = np.zeros((len(times_s), len(self._home)))
        if self._settings.motion == "sine":
            swings[:, self._pan] = np.sin(rate_rad_s * times_s)
        else:
            # Pace drifts by up to 30 % and size by up to half, so that the motion never repeats.
            warped_s = times_s[:, None] + 0.3 * self._pace.integral(times_s)
            sines = (1 + 0.5 * self._size(times_s)) * np.sin(
                self._phases + rate_rad_s * self._shares * warped_s
            )
            pan, tilt = sines.reshape(-1, 3, 2).sum(axis=1).T / 2
            swings[:, self._pan], swings[:, self._tilt] = pan, TILT_SHARE * tilt
        return self._home + growth * self._settings.amplitude_rad * swings


def _subject(context: TaskContext, neck: list[int], eyes: list[int], settings: GazeTask) -> Subject:
    """The model's order is that of the head's table. It gives the torque that the reflexes leave out."""
    names, signals = context.axes.names, context.joints.signals
    return Subject(
        kind=SUBJECT,
        joints=[context.axes.kinds[j] for j in neck + eyes],
        inputs=elements(["head_motion"], HEAD_MOTION),
        outputs=elements(["torque_learned"], [names[j] for j in eyes]),
        settings={"task.vestibular_gain": settings.vestibular_gain}
        | {f"joints.{names[j]}.{key}": signals.view(key)[j] for j in eyes for key in ("kp", "kd")},
    )


class Gaze(Following):
    """The neck tracks its waypoints under feedback alone. The reflexes overrule the eyes' waypoints."""

    error_name = "retinal slip"

    def __init__(self, context: TaskContext, settings: GazeTask) -> None:
        context = without_torque_learner(context, context.head.eye_joints(context.axes))
        super().__init__(context)
        axes, joints = context.axes, context.joints
        eyes, neck = context.head.eye_joints(axes), context.head.neck_joints(axes)
        self.n_eyes, self.vision = len(eyes) // 2, require_sensor(context.sensors, VisionSettings)
        follower = Follower(joints, axes.limits)
        self.trajectory = Trajectory(axes, follower)
        self.motion = HeadMotion(axes.home, neck, settings, context.seed)
        head = HeadMotionFilter(joints, neck, require_sensor(context.sensors, GyroSettings).name)
        reflexes = Reflexes(joints, eyes, axes.limits, self.vision.name, settings)
        self.controllers = [follower, head, reflexes, Feedback(joints)]
        defaults = LINEAR_MODEL if context.learner.name == "linear" else LOCAL_MODELS
        self.model = context.make_model(_subject(context, neck, eyes, settings), defaults)
        if self.model is not None:
            self.controllers.append(
                FeedbackErrorLearning(joints, self.model, reflexes, self.vision, context.rate_hz)
            )
        self.visibility_checks = [
            VisibilityCheck(
                self.vision.name, f"the {side} eye saw the target", f"{self.vision.name}_seen", eye
            )
            for eye, side in enumerate(SIDES[: self.n_eyes])
        ]

    def score(self, position: str) -> Observer:
        return MeasuredSlip(self.context.joints, self.n_eyes, f"{self.vision.name}_slip")
