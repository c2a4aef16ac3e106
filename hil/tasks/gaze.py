"""Gaze stabilisation: the neck moves the head, and the eyes learn to stay on a target."""

from typing import Any

import numpy as np

from hil.bodies import Bodies
from hil.control.feedback import Feedback
from hil.control.follower import Follower
from hil.control.gaze import HEAD_MOTION, Reflexes, Vestibule
from hil.control.gaze_learning import FeedbackErrorLearning
from hil.control.gaze_score import MeasuredSlip, TrueSlip
from hil.control.trajectory import Trajectory
from hil.rig.schema import Rig
from hil.rig.sensor_schema import Gyro, Vision
from hil.rig.task_schema import GazeTask
from hil.subject import GAZE, Subject, elements
from hil.tasks.following import Following
from hil.tasks.motions import Array, Drift, SmoothMotion
from hil.tasks.task import Sight, Workshop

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
TILT_SHARE = 0.6


class HeadMotion(SmoothMotion):
    """A sine in pan, or in pan and tilt a sum of sines whose size and pace drift."""

    def __init__(self, rig: Rig, settings: GazeTask, seed: int) -> None:
        rng = np.random.default_rng([seed, 2])
        self._settings, self._home = settings, rig.home
        self._tilt, _, self._pan = rig.neck_joints()
        self._shares = rng.uniform([[0.25], [0.6], [1.0]], [[0.5], [0.9], [1.4]], (3, 2)).ravel()
        self._phases = rng.uniform(0, 2 * np.pi, 6)
        self._pace, self._size = Drift(rng, 6), Drift(rng, 6)

    def positions(self, times_s: Array, growth: Array) -> Array:
        rate_rad_s = 2 * np.pi * self._settings.frequency_hz
        swings = np.zeros((len(times_s), len(self._home)))
        if self._settings.motion == "sine":
            swings[:, self._pan] = np.sin(rate_rad_s * times_s)
        else:
            warped_s = times_s[:, None] + 0.3 * self._pace.integral(times_s)
            sines = (1 + 0.5 * self._size(times_s)) * np.sin(
                self._phases + rate_rad_s * self._shares * warped_s
            )
            pan, tilt = sines.reshape(-1, 3, 2).sum(axis=1).T / 2
            swings[:, self._pan], swings[:, self._tilt] = pan, TILT_SHARE * tilt
        return self._home + growth * self._settings.amplitude_rad * swings


def _subject(rig: Rig, settings: GazeTask) -> Subject:
    """The model's order is that of the head's table. It gives the torque that the reflexes leave out."""
    neck, eyes = ([rig.joints[j] for j in part] for part in (rig.neck_joints(), rig.eye_joints()))
    return Subject(
        kind=GAZE,
        joints=[(joint.name, joint.kind) for joint in neck + eyes],
        inputs=elements(["head_motion"], HEAD_MOTION),
        outputs=elements(["torque_learned"], [eye.name for eye in eyes]),
        settings={"task.vestibular_gain": settings.vestibular_gain}
        | {f"joints.{eye.name}.{key}": getattr(eye, key) for eye in eyes for key in ("kp", "kd")},
    )


class Gaze(Following):
    """The neck tracks its waypoints under feedback alone. The reflexes overrule the eyes' waypoints."""

    def __init__(self, workshop: Workshop, settings: GazeTask) -> None:
        rig, joints = workshop.rig, workshop.joints
        if workshop.controller:
            raise ValueError("the gaze task has its own controllers; give yours a rig with another task")
        eyes, vision = rig.eye_joints(), rig.sensor(Vision)
        follower = Follower(joints, rig.limits())
        self.trajectory = Trajectory(rig, follower)
        self.motion = HeadMotion(rig, settings, workshop.seed)
        vestibule = Vestibule(joints, rig.neck_joints(), rig.sensor(Gyro).name)
        reflexes = Reflexes(joints, eyes, rig.limits(), vision.name, settings)
        self.controllers = [follower, vestibule, reflexes, Feedback(joints)]
        defaults = LINEAR_MODEL if rig.learner.name == "linear" else LOCAL_MODELS
        self.model = workshop.make_model(_subject(rig, settings), defaults)
        if self.model is not None:
            self.controllers.append(FeedbackErrorLearning(joints, self.model, reflexes, vision, rig.rate_hz))

        n_eyes = len(eyes) // 2
        self.error_name = "retinal slip"
        self.sights = [
            Sight(vision.name, f"the {side} eye saw the target", f"{vision.name}_seen", eye)
            for eye, side in enumerate(("left", "right")[:n_eyes])
        ]
        if not rig.is_mock:
            self.observers = [MeasuredSlip(joints, n_eyes, f"{vision.name}_slip")]
        elif len(vision.mock.eyes) < n_eyes:
            raise ValueError(f"sensors.{vision.name}.mock.eyes: name the model's body for each of head.eyes")
        else:
            self.observers = [TrueSlip(joints, n_eyes, Bodies(rig), vision)]
