"""What every task gives the loop, and what it is built from."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hil.control.trajectory import Trajectory
from hil.core.controller import Controller, Observer
from hil.log.rows import Rows
from hil.rig.schema import Rig
from hil.subject import Subject, dedicate
from hil_drivers.joints import Joints
from lwpr_c import LWPR

ControllerFactory = Callable[[Joints, Rig], Controller]

# The learners that every task knows, as keywords of LWPR.
MODELS: dict[str, dict[str, Any]] = {
    "auto": {},
    "rls": {"local": "rls"},
    "pls": {"local": "pls"},
    "linear": {"local": "rls", "metric": 0.0, "max_fields": 1, "extrapolation": math.inf, "trend": False},
}


def joint_kinds(rig: Rig) -> list[tuple[str, str]]:
    return [(joint.name, joint.kind) for joint in rig.joints]


@dataclass(frozen=True)
class Workshop:
    rig: Rig
    joints: Joints
    seed: int
    model: LWPR | None  # To go on from, in place of an empty one.
    controller: ControllerFactory | None  # The user's own, in place of feedback and learner.

    def make_model(
        self, subject: Subject, defaults: Mapping[str, Any], rivals: Sequence[str] = ()
    ) -> LWPR | None:
        """The model that the rig's learner table asks for, over the task's own defaults.

        `rivals` are the task's other learners, which like none have no such model.
        """
        learner = self.rig.learner
        if learner.name in ("none", *rivals):
            if self.model is not None:
                raise ValueError(f"a model was given, but the learner is {learner.name}")
            return None
        if learner.name not in MODELS:
            raise ValueError(
                f"learner.name: this task has no {learner.name!r}; choose none, {', '.join([*MODELS, *rivals])}"
            )
        if self.model is not None:
            dedicate(self.model, subject, defaults["input_scale"])
            return self.model
        settings = {**defaults, **MODELS[learner.name]}
        if "width" in learner.options:  # Another way to give the metric.
            settings.pop("metric", None)
        try:
            model = LWPR(len(subject.inputs), len(subject.outputs), **settings | learner.options)
        except (ValueError, TypeError) as error:
            raise ValueError(f"learner.options: {error}") from error
        dedicate(model, subject)
        return model


@dataclass(frozen=True)
class Sight:
    """Something that a task must see, or its error means nothing."""

    sensor: str
    what: str  # For people, such as "the left eye saw the target".
    signal: str  # 1 while it is seen.
    element: int = 0


class Task(ABC):
    """One of its observers fills the scalar signal `task_error`, and may fill hand_desired and hand_actual."""

    controllers: list[Controller]
    observers: list[Observer]
    error_name: str  # For people, such as "hand error".
    model: LWPR | None = None
    sample_settings: Mapping[str, Any] | None = None  # Keywords of LWPR that suit the samples in its log.
    trajectory: Trajectory | None = None
    sights: Sequence[Sight] = ()
    sticking_share = 0.0  # Of its range: how far a joint may stick behind without spoiling a sample.

    def obstacle(self, now: Rows) -> str | None:
        """What keeps the task from being armed, if anything."""
        return None

    @abstractmethod
    def begin(self, now: Rows) -> None:
        """The joints have just been armed."""

    @abstractmethod
    def plan(self, now: Rows, ahead_s: float) -> None:
        """Give the loop what it needs for this long. It is called several times a second."""
