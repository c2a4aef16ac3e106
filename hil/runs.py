"""One whole run of a rig's task: arm, perform, stop, and say how it went."""

import math
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hil.checkpoints import save_as_new
from hil.core.realtime import Scheduling
from hil.faults import FaultError, FaultReport
from hil.log.summary import Summary
from hil.rig.schema import Rig
from hil.robot import NotArmedError, Robot
from hil.shortfalls import Shortfall, ShortfallWatch
from hil_drivers.cycle import Fault
from lwpr_c import LWPR

MAX_SECONDS = 366 * 24 * 3600
WATCH_EVERY_S = 0.25
MODEL_NAME = "model.lwpr"
STOPS_ON_REQUEST = (Fault.INTERRUPTED.name.lower(), Fault.TERMINATED.name.lower())


def beside(model: Path, role: str) -> Path:
    """arm.lwpr has arm.suspect.lwpr beside it, and a run's own model.lwpr has suspect.lwpr."""
    return model.with_stem(role if model.name == MODEL_NAME else f"{model.stem}.{role}")


@dataclass(frozen=True)
class RunResult:
    summary: Summary
    wall_s: float  # Of the task itself, without set-up and shutdown.
    fault: FaultReport | None
    model: LWPR | None
    scheduling: Scheduling | None
    error_name: str
    error_unit: str
    records_dropped: int
    log_error: OSError | None
    refusal: ValueError | None  # Why the task ended early: its next motion would have broken a limit.
    shortfalls: tuple[Shortfall, ...]
    checkpoint: Path | None
    earlier_log: Path | None  # Where the log went that had this one's name.

    @property
    def error_rms(self) -> float | None:
        return self.summary.error_rms

    @property
    def is_clean(self) -> bool:
        return not (self.fault or self.refusal or self.shortfalls)

    def save_model(self, path: str | os.PathLike[str]) -> Path:
        """Only a clean run replaces a file. Another saves beside it. Returns where the model went."""
        if self.model is None:
            raise ValueError("this run had no model that learns")
        path = Path(path)
        # A learner that goes wrong often ends in a fault that does not name it.
        if self.shortfalls or (self.fault and self.fault.name not in STOPS_ON_REQUEST):
            return save_as_new(self.model, beside(path, "suspect"))
        # People also press Ctrl-C because they dislike what the robot does.
        if not self.is_clean and path.exists():
            return save_as_new(self.model, beside(path, "unfinished"))
        self.model.save(path)
        return path


def run_task(
    rig: Rig, seconds: float, *, watch: Callable[[Robot, Summary], None] | None = None, **options: Any
) -> RunResult:
    """`options` are Robot's. A fault, Ctrl-C or SIGTERM ends the run early and is part of the result."""
    if not (math.isfinite(seconds) and 1 / rig.rate_hz <= seconds <= MAX_SECONDS):
        raise ValueError(f"a run must last between one cycle and a year, not {seconds:g} s")
    summary, shortfalls = (
        Summary(rig.rate_hz),
        ShortfallWatch(rig.axes, rig.rate_hz, rig.guard.breakaway_share),
    )
    with Robot(rig, listeners=[summary, shortfalls, *options.pop("listeners", ())], **options) as robot:
        shortfalls.sights = robot.session.task.sights
        robot.interrupts.deferred = True
        began_s = time.perf_counter()
        refusal = None
        try:
            robot.arm()
            robot.perform(0)  # Planning the first seconds takes time that is not the task's.
            began_s, end_s = time.perf_counter(), robot.time_s + seconds
            summary.cover(end_s - seconds, seconds)
            while (left_s := end_s - robot.time_s) > 0.5 / rig.rate_hz:
                robot.perform(min(left_s, WATCH_EVERY_S))
                if watch:
                    watch(robot, summary)
        except (FaultError, NotArmedError):  # The second after a stop() from another thread.
            pass
        except ValueError as error:
            if summary.start_s == math.inf:
                raise
            refusal = error
        wall_s = time.perf_counter() - began_s
        if watch and robot.read("fault"):
            watch(robot, summary)
    log, session = robot.session.log, robot.session
    return RunResult(
        summary=summary,
        wall_s=wall_s,
        fault=robot.fault,
        model=session.task.model,
        scheduling=robot.scheduling,
        error_name=session.task.error_name,
        error_unit=session.loop.signals.by_name["task_error"].units[0],
        records_dropped=int(robot.read("records_dropped")) + (log.n_lost if log else 0),
        log_error=log.error if log else None,
        refusal=refusal,
        shortfalls=shortfalls.found(),
        checkpoint=robot.checkpoints.path if robot.checkpoints else None,
        earlier_log=log.earlier_log if log else None,
    )
