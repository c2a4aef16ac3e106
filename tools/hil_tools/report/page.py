"""Puts a report together: the outcome of each run side by side, and then the details of each."""

import json
import warnings
from collections.abc import Iterator, Mapping, Sequence
from xml.etree.ElementTree import Element

import matplotlib

from hil.core.realtime import Scheduling
from hil_tools.report import charts, sections
from hil_tools.report.digest import Digest
from hil_tools.report.markup import document, image, number, table, tag

SECTIONS = {
    "Faults": sections.faults,
    "Tracking": sections.tracking,
    "Commands": sections.commands,
    "Timing": sections.timing,
    "Links": sections.links,
}
CONDITIONS = {
    "cut off": "The log was cut off: the run was killed, is still going, or filled its disk.",
    "salvaged": "The log is damaged, and only its sound parts are shown.",
}


def render(digests: Sequence[Digest]) -> bytes:
    runs = dict(zip("AB", digests, strict=False))
    title = " against ".join(str(run.log.path) for run in digests)
    with matplotlib.rc_context(charts.STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The browser draws the text, with its own fonts.
        parts = {"Learning": [image(charts.learning(runs), "The learning curve and the fields in use")]}
        for heading, section in SECTIONS.items():
            parts[heading] = []
            for name, run in runs.items():
                if len(runs) > 1:
                    parts[heading].append(tag("h3", f"{name}: {run.log.path}"))
                parts[heading] += section(run)
    parts["Set-up"] = list(_set_up(runs))
    body = [
        tag("h1", title),
        tag("nav", *(tag("a", heading, href=f"#{heading.lower()}") for heading in parts)),
        *_alerts(runs),
        _side_by_side({name: _overview(run) for name, run in runs.items()}),
    ]
    for heading, content in parts.items():
        body.append(tag("section", tag("h2", heading), *content, id=heading.lower()))
    return document(f"hil report: {title}", body)


def outcome(run: Digest) -> dict[str, object]:
    """A run's outcome, as --json prints it."""
    return {
        "log": str(run.log.path),
        "log_condition": run.log.condition,
        "cycles": run.log.n_cycles,
        "missed_deadlines": run.timing.missed_deadlines,
        "records_dropped": int(run.last["records_dropped"]),
        "fault": run.faults[0].name if run.faults else None,
        "error_rms": run.summary.error_rms,
        "wake_us": run.timing.wake.summary(),
        "compute_us": run.timing.compute.summary(),
    }


def _alerts(runs: Mapping[str, Digest]) -> Iterator[Element]:
    for name, run in runs.items():
        texts = [f"At {fault.time_s:.3f} s, {fault}" for fault in run.faults[:1]]
        if run.log.condition in CONDITIONS:
            texts.append(CONDITIONS[run.log.condition])
        if n_dropped := int(run.last["records_dropped"]):
            texts.append(f"{n_dropped:,} cycles are missing, because the log's writer fell behind.")
        yield from (tag("p", f"{name}: {text}" if len(runs) > 1 else text, class_="alert") for text in texts)


def _overview(run: Digest) -> dict[str, str]:
    about, summary, last = run.log.about, run.summary, run.last
    first, final = (
        number(error and 1000 * error, f"m{run.unit('task_error')}")
        for error in (summary.error.rms(0, summary.error.end_s / 5), summary.error_rms)
    )
    scheduling = about["scheduling"]
    found = {
        "Log": str(run.log.path),
        "Rig": f"{about['rig']['name']}, task {about['rig']['task']['kind']}, seed {about['seed']}",
        "Learner": about["rig"]["learner"]["name"],
        "Ran": f"{run.log.n_cycles:,} cycles at {run.log.rate_hz:g} Hz, {run.duration_s:,.1f} s",
        "Error (RMS)": f"{about['error_name']}: {first} in the first fifth, {final} in the last",
        "Scheduling": str(Scheduling(**scheduling)) if scheduling else "the virtual clock",
        "Compute": str(run.timing.compute),
        "Lateness": f"{run.timing.wake}; {run.timing.missed_deadlines:,} deadlines missed",
        "Faults": ", ".join(f"{fault.name} ({fault.device})" for fault in run.faults) or "none",
    }
    if "fields" in last:
        counts = (number(float(last[name])) for name in ("fields", "samples_learned", "samples_skipped"))
        found["Model"] = "{} fields; {} samples learned, {} skipped".format(*counts)
    return found


def _side_by_side(facts: Mapping[str, Mapping[str, str]]) -> Element:
    keys = dict.fromkeys(key for each in facts.values() for key in each)
    rows = [[key, *(each.get(key, "–") for each in facts.values())] for key in keys]
    return table(["", *facts] if len(facts) > 1 else [], rows, "words")


def _set_up(runs: Mapping[str, Digest]) -> Iterator[Element]:
    facts = {name: dict(_flattened(run.log.about)) for name, run in runs.items()}
    if len(runs) > 1:
        one, other = facts.values()
        changed = {
            name: {k: v for k, v in each.items() if one.get(k) != other.get(k)}
            for name, each in facts.items()
        }
        yield tag("p", "The two differ in:" if one != other else "The rigs, seeds and versions are the same.")
        if one != other:
            yield _side_by_side(changed)
    yield tag("details", tag("summary", "The rig and the versions"), _side_by_side(facts))


def _flattened(value: object, path: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        value = {item.get("name", place): item for place, item in enumerate(value, 1)}
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _flattened(item, f"{path}.{key}" if path else key)
    else:
        yield path, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
