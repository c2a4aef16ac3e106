"""Where a run's files go, and how its result is told."""

import errno
import os
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from hil.core.realtime import CURE
from hil.log.summary import TRACE_S
from hil.rig.schema import Rig
from hil.runs import RunResult, is_model_to_blame
from hil_tools.live import in_units
from hil_tools.picture import save_picture

RUNS_FOLDER = Path("hil-runs")


@dataclass
class RunFiles:
    folder: Path
    log: Path
    model: Path | None
    picture: Path | None = None

    @classmethod
    def prepare(cls, rig: Rig, folder: Path | None, log: Path | None, model: Path | None) -> "RunFiles":
        """Find out now, and not after the run, that something cannot be written."""
        for path in filter(None, (log, model)):
            if path.is_dir() or not os.access(path.resolve().parent, os.W_OK):
                reason = "it is a folder" if path.is_dir() else "its folder is missing or not writable"
                raise OSError(errno.EINVAL, reason, str(path))
        if log and model and log.resolve() == model.resolve():
            raise ValueError("--log and --save name the same file")
        if folder is None:
            folder = _new_folder(f"{rig.name.replace('/', '-')}-{time.strftime('%Y%m%d-%H%M%S')}")
        folder.mkdir(parents=True, exist_ok=True)
        return cls(folder, log or folder / "log.mcap", model)

    def remove_if_unused(self) -> None:
        with suppress(OSError):
            self.folder.rmdir()
            RUNS_FOLDER.rmdir()

    def save(self, rig: Rig, result: RunResult) -> None:
        """A model that may have caused the fault never replaces the file that was named for it."""
        spare = self.folder / "model.lwpr"
        places = [self.model, spare] if self.model and not is_model_to_blame(result) else [spare]
        self.model = None
        for place in places if result.model is not None else ():
            try:
                result.model.save(place)  # type: ignore[union-attr]
                self.model = place
                break
            except OSError as error:
                print(f"warning: cannot save the model to {place}: {error.strerror}", file=sys.stderr)
        if result.summary.cycles:
            try:
                save_picture(result, f"{rig.name}, learner {rig.learner.name}", self.folder / "picture.png")
                self.picture = self.folder / "picture.png"
            except OSError as error:
                print(f"warning: cannot save the picture: {error.strerror}", file=sys.stderr)


def _new_folder(name: str) -> Path:
    RUNS_FOLDER.mkdir(exist_ok=True)
    for number in count(1):
        folder = RUNS_FOLDER / (name if number == 1 else f"{name}-{number}")
        with suppress(FileExistsError):
            folder.mkdir()
            break
    return folder


def as_json(rig: Rig, result: RunResult, files: RunFiles) -> dict[str, object]:
    summary, fault = result.summary, result.fault
    return {
        "rig": rig.name,
        "learner": rig.learner.name,
        "cycles": summary.cycles,
        "wall_s": result.wall_s,
        "missed_deadlines": summary.missed_deadlines,
        "fault": fault and fault.name,
        "fault_report": fault and {key: getattr(fault, key) for key in ("device", "cause", "cure", "time_s")},
        "error_rms": result.error_rms,
        "error_unit": result.error_unit,
        "wake_us": summary.wake.summary(),
        "compute_us": summary.compute.summary(),
        "scheduling": result.scheduling and result.scheduling.as_json(),
        "bus_load": {plan.name: round(plan.load, 4) for plan in rig.plans()},
        "n_fields": None if result.model is None else result.model.n_fields,
        "records_dropped": result.records_dropped,
        "log_error": result.log_error and result.log_error.strerror,
        **{key: path and str(path) for key in ("log", "model", "picture") for path in [getattr(files, key)]},
    }


def as_text(rig: Rig, result: RunResult, files: RunFiles) -> str:
    summary, unit = result.summary, result.error_unit
    spread = "median {p50:.1f}, p99 {p99:.1f}, max {max:.0f} µs".format
    done_s = summary.cycles / rig.rate_hz
    lines = {
        "ran": f"{summary.cycles} cycles at {rig.rate_hz:g} Hz on {'the mock' if rig.is_mock else 'hardware'}",
        result.error_name: f"{in_units(summary.error.rms(0, TRACE_S), unit)} in the first {TRACE_S:g} s, "
        f"{in_units(result.error_rms, unit)} over the last fifth (RMS)",
        "compute": f"{spread(**summary.compute.summary())} of a {1e6 / rig.rate_hz:.0f} µs period",
    }
    if result.scheduling is None:
        lines["clock"] = f"virtual, {done_s / result.wall_s:.0f} times real time"
    else:
        lines["lateness"] = f"{spread(**summary.wake.summary())}; {summary.missed_deadlines} deadlines missed"
        lines["scheduling"] = str(result.scheduling) + ("" if result.scheduling.is_realtime else f". {CURE}")
    if result.model is not None:
        lines["model"] = f"{files.model or 'not saved'} ({result.model.n_fields} fields)"
    ended = f"; it ends early: {result.log_error.strerror}" if result.log_error else ""
    lines["log"] = f"{files.log} ({result.records_dropped} records dropped{ended})"
    if files.picture:
        lines["picture"] = str(files.picture)
    if result.fault:
        lines["FAULT"] = str(result.fault)
    width = max(map(len, lines))
    return "\n".join(f"{label:<{width}}  {text}" for label, text in lines.items())
