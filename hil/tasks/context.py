"""What a task is built from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from hil.core.axes import Axes
from hil.core.controller import Controller
from hil.core.settings import GuardSettings
from hil.description.clearance import Clearance, Floor
from hil.description.source import ModelFile
from hil.dynamics import Dynamics
from hil.head.settings import HeadSettings
from hil.subject import Subject, bind_subject
from hil.tasks.learner import MODELS, LearnerSettings
from hil_drivers.joints import Joints
from hil_drivers.sensors.settings import SensorSettings
from lwpr_c import LWPR


@dataclass(frozen=True)
class TaskContext:
    """It has nothing of the links, the drives or the back end, so a task runs on any."""

    joints: Joints  # The signal table, with the devices' signals claimed already.
    axes: Axes  # The joints' names, units, limits and home.
    rate_hz: float
    model_file: ModelFile
    nominal_file: (
        ModelFile  # What controllers may believe. It is model_file, unless the learner names another.
    )
    sensors: Sequence[SensorSettings]
    head: HeadSettings
    learner: LearnerSettings
    learned_share: float  # Of a joint's torque limit: the guard lets no more learned torque through.
    seed: int
    model: LWPR | None  # To go on from, in place of an empty one.
    make_controller: Callable[[], Controller] | None  # The user's own, in place of feedback and learner.
    dynamics: Dynamics | None = None  # A model of the other kind, for a task that can use one.
    guard: GuardSettings = field(default_factory=GuardSettings)
    floor_m: Floor = "auto"

    @cached_property
    def clearance(self) -> Clearance | None:
        """What keeps motions clear of the robot itself and of the floor. None without a model."""
        path = self.model_file.path or self.nominal_file.path
        return Clearance(path, self.axes.names, self.axes.home, self.floor_m) if path else None

    def make_model(
        self, subject: Subject, defaults: Mapping[str, Any], baselines: Sequence[str] = ()
    ) -> LWPR | None:
        """The model that the rig's learner table asks for, over the task's own defaults.

        `baselines` are the task's other learners, which like none have no such model.
        """
        learner = self.learner
        if learner.name in ("none", *baselines):
            if self.model is not None:
                raise ValueError(f"a model was given, but the learner is {learner.name}")
            return None
        if learner.name not in MODELS:
            raise ValueError(
                f"learner.name: this task has no {learner.name!r}; choose none, {', '.join([*MODELS, *baselines])}"
            )
        if self.model is not None:
            bind_subject(self.model, subject, defaults.get("input_scale"))
            return self.model
        settings = {**defaults, **MODELS[learner.name]}
        if "width" in learner.options:  # Another way to give the metric.
            settings.pop("metric", None)
        try:
            model = LWPR(len(subject.inputs), len(subject.outputs), **settings | learner.options)
        except (ValueError, TypeError) as error:
            raise ValueError(f"learner.options: {error}") from error
        bind_subject(model, subject)
        return model
