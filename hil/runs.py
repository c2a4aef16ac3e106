"""One whole run of a rig's task: arm, perform, stop, and say how it went."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from hil.core.realtime import Scheduling
from hil.faults import FaultError, FaultReport
from hil.log.summary import Summary
from hil.rig.schema import Rig
from hil.robot import Robot
from hil_drivers.cycle import Fault
from lwpr_c import LWPR

MAX_SECONDS = 366 * 24 * 3600
WATCH_EVERY_S = 0.25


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

    @property
    def error_rms(self) -> float | None:
        return self.summary.error_rms


def run_task(
    rig: Rig, seconds: float, *, watch: Callable[[Robot, Summary], None] | None = None, **options: Any
) -> RunResult:
    """`options` are Robot's. A fault, Ctrl-C or SIGTERM ends the run early and is part of the result."""
    if not (math.isfinite(seconds) and 1 / rig.rate_hz <= seconds <= MAX_SECONDS):
        raise ValueError(f"a run must last between one cycle and a year, not {seconds:g} s")
    summary = Summary(rig.rate_hz)
    with Robot(rig, listeners=[summary, *options.pop("listeners", ())], **options) as robot:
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
        except FaultError:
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
    )


def is_model_to_blame(result: RunResult) -> bool:
    blamed = (Fault.LEARNER_DIVERGED, Fault.NOT_FINITE)
    return result.fault is not None and result.fault.name in (fault.name.lower() for fault in blamed)
