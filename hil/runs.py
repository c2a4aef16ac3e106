"""One whole run of a rig's task: arm, perform, stop, and say how it went."""

import math
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hil.checkpoints import save_as_new
from hil.core.realtime import Scheduling
from hil.faults import FaultError, FaultReport
from hil.log.summary import Summary
from hil.models import Model
from hil.rig.schema import Rig
from hil.rig_files import as_rig
from hil.robot import NotArmedError, Robot
from hil.shortfalls import Shortfall, ShortfallWatch
from hil_drivers.cycle import Fault

MAX_SECONDS = 366 * 24 * 3600  # A longer run is a mistyped number.
WATCH_EVERY_S = 0.25  # Often enough for a live display.
MODEL_NAME = "model.lwpr"
STOPS_ON_REQUEST = (Fault.INTERRUPTED.name.lower(), Fault.TERMINATED.name.lower())


def beside(model: Path, role: str) -> Path:
    """arm.lwpr has arm.suspect.lwpr beside it, and a run's own model.lwpr has suspect.lwpr."""
    return model.with_stem(role if model.name == MODEL_NAME else f"{model.stem}.{role}")


@dataclass(frozen=True)
class RunResult:
    """How a run went.

    Attributes
    ----------
    is_clean : bool
        Whether it had no fault, no refusal and no shortfall.
    error_rms : float or None
        The task's RMS error over the last fifth of the run, or None if the task never ran.
    error_name, error_unit : str
        What that error is, such as "hand error" in "m".
    fault : FaultReport or None
    refusal : ValueError or None
        Why the task ended early without a fault: its next motion would have broken a limit.
    shortfalls : tuple of Shortfall
        Joints that did not follow, and targets that were not seen.
    remarks : tuple of str
        What else the task has to say, such as what `excite` has left poorly known.
    model : lwpr_c.LWPR, hil.Dynamics or None
        What was learned. `save_model` keeps a doubtful one from replacing a good one.
    summary : Summary
        The error over time, and the cycles' lateness and compute times.
    wall_s : float
        The real time that the task took, without set-up and shutdown.
    scheduling : Scheduling or None
        What the kernel gave the loop. None on the virtual clock.
    records_dropped : int
        The cycles that are missing from the log.
    log_error : OSError or None
        Why the log ends early.
    checkpoint : pathlib.Path or None
        The model's last checkpoint.
    earlier_log : pathlib.Path or None
        Where the log went that had this one's name.
    """

    summary: Summary
    wall_s: float
    fault: FaultReport | None
    model: Model | None
    scheduling: Scheduling | None
    error_name: str
    error_unit: str
    records_dropped: int
    log_error: OSError | None
    refusal: ValueError | None
    shortfalls: tuple[Shortfall, ...]
    remarks: tuple[str, ...]
    checkpoint: Path | None
    earlier_log: Path | None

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
    rig: Rig | str | os.PathLike[str],
    seconds: float,
    *,
    watch: Callable[[Robot, Summary], None] | None = None,
    **options: Any,
) -> RunResult:
    """Open and arm a rig, carry out its task, and stop.

    A fault, Ctrl-C or SIGTERM ends the run early and is part of the result.

    Parameters
    ----------
    rig : Rig, str or path
        A built-in rig's name, a rig file, or the result of `hil.load_rig`.
    seconds : float
        How long the task lasts, from one cycle to a year.
    watch : callable, optional
        Called with the robot and the summary so far, four times a second of the loop's clock and after a fault.
    **options
        Keywords of `hil.Robot`, such as `fast`, `seed`, `model` and `log`.

    Returns
    -------
    RunResult
    """
    rig = as_rig(rig)
    if not (math.isfinite(seconds) and 1 / rig.rate_hz <= seconds <= MAX_SECONDS):
        raise ValueError(f"a run must last between one cycle and a year, not {seconds:g} s")
    dry_shares = np.array([(joint.dry_friction or 0) / joint.torque_limit for joint in rig.joints])
    summary, shortfalls = (
        Summary(rig.rate_hz),
        ShortfallWatch(rig.axes, rig.rate_hz, rig.guard.breakaway_share + 2 * dry_shares),
    )
    with Robot(rig, listeners=[summary, shortfalls, *options.pop("listeners", ())], **options) as robot:
        shortfalls.visibility_checks = robot.session.task.visibility_checks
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
        remarks=tuple(session.task.remarks()),
        checkpoint=robot.checkpoints.path if robot.checkpoints else None,
        earlier_log=log.earlier_log if log else None,
    )
