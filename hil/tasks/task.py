"""What a kind of task gives the rest of the toolkit."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from hil.tasks.picture import draw_joints
from hil_drivers.registry import TableRegistry
from hil_drivers.settings import Settings

if TYPE_CHECKING:  # Reading a rig or a log should not wait for these.
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

    from hil.control.trajectory import Trajectory
    from hil.core.axes import Array
    from hil.core.controller import Controller, Observer
    from hil.log.rows import Rows
    from hil.models import Model
    from hil.tasks.context import TaskContext


@dataclass(frozen=True)
class VisibilityCheck:
    """Something that a task must see, or its error means nothing."""

    sensor: str
    what: str  # For people, such as "the left eye saw the target".
    signal: str  # 1 while it is seen.
    element: int = 0


class Task(ABC):
    """A task's parts for one run. Its controllers are the only writers of the joints' desired state and torques."""

    controllers: list[Controller]  # The loop calls them in this order.
    observers: Sequence[Observer] = ()
    error_name: str  # For people, such as "hand error".
    model: Model | None = None
    sample_settings: Mapping[str, Any] | None = None  # Keywords of LWPR that suit the samples in its log.
    trajectory: Trajectory | None = None  # Where a script's waypoints go.
    takes_controller = False  # Whether it runs context.make_controller's.
    visibility_checks: Sequence[VisibilityCheck] = ()
    sticking_share = 0.0  # Of its range: how far a joint may stick behind without spoiling a sample.

    def __init__(self, context: TaskContext) -> None:
        self.context = context

    @abstractmethod
    def score(self, position: str) -> Observer:
        """The writer of the scalar signal task_error. `position` names the signal that knows the joints best."""

    def arming_problem(self, now: Rows) -> str | None:
        """What keeps the task from being armed, if anything."""
        return None

    def announcement(self, now: Rows, mass_kg: float, centre_m: ArrayLike | None) -> dict[str, ArrayLike]:
        """The inputs that tell its model of a payload."""
        raise ValueError("only a tracking task whose model is a hil.Dynamics can be told of a payload")

    def remarks(self) -> list[str]:
        """What a person should know once the run is over, as whole sentences."""
        return []

    @abstractmethod
    def begin(self, now: Rows) -> None:
        """The joints have just been armed."""

    @abstractmethod
    def plan(self, now: Rows, ahead_s: float) -> None:
        """Give the loop what it needs for this long. It is called several times a second."""


class TaskSettings(Settings):
    """The `[task]` table."""

    kind: str

    @abstractmethod
    def build(self, context: TaskContext) -> Task: ...

    @staticmethod
    def draw(axes: Axes, rows: Rows, times_s: Array) -> None:
        """Plot a few seconds of a run, with labels for the legend. `times_s` count from the task's start."""
        draw_joints(axes, rows, times_s)


TASKS = TableRegistry("lwpr_hil.tasks", TaskSettings, "kind")  # type: ignore[type-abstract]
