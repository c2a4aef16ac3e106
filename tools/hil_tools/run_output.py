"""How `hil run` tells its result."""

from dataclasses import asdict

from hil.core.realtime import CURE
from hil.log.summary import TRACE_S
from hil.rig.schema import Rig
from hil.runs import RunResult
from hil_tools.output import in_units
from hil_tools.run_files import RunFiles

PATHS = ("log", "earlier_log", "model", "picture")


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
        "clean": result.is_clean,
        "shortfalls": [asdict(shortfall) for shortfall in result.shortfalls],
        "remarks": result.remarks,
        "error_rms": result.error_rms,
        "error_unit": result.error_unit,
        "wake_us": summary.wake.summary(),
        "compute_us": summary.compute.summary(),
        "scheduling": result.scheduling and result.scheduling.as_json(),
        "bus_load": {plan.name: round(plan.load, 4) for plan in rig.plans()},
        "n_fields": None if result.model is None else result.model.n_fields,
        "records_dropped": result.records_dropped,
        "log_error": result.log_error and result.log_error.strerror,
        "save_errors": files.errors,
        **{key: path and str(path) for key in PATHS for path in [getattr(files, key)]},
    }


def as_text(rig: Rig, result: RunResult, files: RunFiles) -> str:
    summary, unit = result.summary, result.error_unit
    done_s = summary.cycles / rig.rate_hz
    first_s = min(TRACE_S, done_s)
    lines = {
        "ran": f"{summary.cycles} cycles at {rig.rate_hz:g} Hz on {'the mock' if rig.is_mock else 'hardware'}",
        result.error_name: f"{in_units(summary.error.rms(0, TRACE_S), unit)} in the first {first_s:.2g} s, "
        f"{in_units(result.error_rms, unit)} over the last fifth (RMS)",
        "compute": f"{summary.compute} of a {1e6 / rig.rate_hz:.0f} µs period",
    }
    if result.scheduling is None:
        lines["clock"] = f"virtual, {done_s / result.wall_s:.0f} times real time"
    else:
        lines["lateness"] = f"{summary.wake}; {summary.missed_deadlines} deadlines missed"
        lines["scheduling"] = str(result.scheduling) + ("" if result.scheduling.is_realtime else f". {CURE}")
    if result.model is not None:
        lines["model"] = f"{files.model or 'not saved'} ({result.model.n_fields} fields)"
        if files.model != files.wanted_model and not result.is_clean:
            lines["model"] += f"; the run was not clean, so it is not saved as {files.wanted_model}"
    ended = f"; it ends early: {result.log_error.strerror}" if result.log_error else ""
    lines["log"] = f"{files.log} ({result.records_dropped} records dropped{ended})"
    if files.earlier_log:
        lines["earlier log"] = f"moved to {files.earlier_log}"
    if files.picture:
        lines["picture"] = str(files.picture)
    if result.fault:
        lines["FAULT"] = str(result.fault)
    rows = [*lines.items(), *(("remark", remark) for remark in result.remarks)]
    rows += [("NOT CLEAN", str(shortfall)) for shortfall in result.shortfalls]
    width = max(len(label) for label, _ in rows)
    return "\n".join(f"{label:<{width}}  {text}" for label, text in rows)
