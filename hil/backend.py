"""Where a rig's devices and its time come from. This one is real hardware, and the mock is a subclass."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import Any

from hil.core.clock import Clock
from hil.core.controller import Controller, Observer
from hil.log.writer import LogWriter
from hil.rig.schema import Rig
from hil.tasks.task import Task
from hil_drivers.registry import Registry


class Backend:
    def __init__(self, rig: Rig, resources: ExitStack, *, fast: bool = False, seed: int = 0) -> None:
        """`resources` closes it. `fast` asks for a virtual clock, on which time passes only as the loop runs."""
        self.clock = Clock(rig.loop.spin_at(rig.rate_hz))

    @classmethod
    def check(cls, rig: Rig) -> None:
        """Raise ValueError if the keys that only this back end reads are wrong."""

    def as_connected(self, rig: Rig) -> Rig:
        """The rig with the addresses at which its drivers find their devices."""
        return rig

    def setting_up(self) -> AbstractContextManager[None]:
        """Within it the devices answer although the loop is not running."""
        return nullcontext()

    def loop_parts(self, task: Task) -> tuple[list[Controller], list[Observer]]:
        """The task's controllers, its observers and its score, with whatever this back end adds."""
        return list(task.controllers), [*task.observers, task.score("position")]

    def about(self) -> Mapping[str, object]:
        """For the log, beside the rig."""
        return {}

    def armed(self) -> None:
        """The robot has been armed."""

    def time_passed(self, log: LogWriter | None) -> None:
        """Called often by a script that waits."""

    def inject(self, injection: Mapping[str, Any]) -> None:
        raise ValueError("faults can be injected only into the mock")


BACKENDS = Registry("lwpr_hil.backends", Backend, "the back end")


def open_backend(rig: Rig, resources: ExitStack, *, fast: bool = False, seed: int = 0) -> Backend:
    return BACKENDS["mock" if rig.is_mock else "hardware"](rig, resources, fast=fast, seed=seed)
