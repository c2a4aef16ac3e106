"""The parts of a report that are about one run."""

from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element

import numpy as np

from hil.faults import FaultReport
from hil.log.statistics import Histogram
from hil.log.summary import SCORED_FROM
from hil.log.timing import WAKING
from hil_drivers.cycle import Mode
from hil_tools.report import charts
from hil_tools.report.digest import Digest, peak
from hil_tools.report.markup import image, number, table, tag

CYCLES_LISTED = 12  # The plot above them has the rest.
COUNTERS_PLOTTED = 9  # Matplotlib has ten colours, and the legend three columns.
SENSOR_COUNTERS = {"lost": "Samples lost", "unusable_bytes": "Unusable bytes"}


def _alarming(count: float) -> Element | str:
    return tag("strong", number(count)) if count else "0"


def tracking(run: Digest) -> Iterator[Element]:
    if not run.summary.cycles:
        yield tag("p", "The task never ran.")
        return
    yield image(charts.motion(run), "Desired and actual motion, early and late")
    errors = [np.sqrt(run.running_mean("error_squared", *shares)) for shares in ((0, 0.2), (SCORED_FROM, 1))]
    errors.append(peak(run.derived, "error"))
    yield table(
        ["Joint error", "RMS, first fifth", "RMS, last fifth", "Greatest"],
        [
            [joint, *(number(1000 * error[j], f"m{run.unit('position', j)}") for error in errors)]
            for j, joint in enumerate(run.joints)
        ],
    )
    yield image(charts.tracking(run), "Each joint's position and error over the run")


def commands(run: Digest) -> Iterator[Element]:
    yield tag(
        "p", "Desired is what the controllers asked for. Applied is what the guard's limits let through."
    )
    peaks = [
        peak(run.signals, "torque_desired"),
        peak(run.signals, "torque_applied"),
        peak(run.derived, "cut"),
    ]
    shares = run.running_mean("is_cut")
    yield table(
        ["Joint", "Greatest desired", "Greatest applied", "Greatest cut", "Cycles cut"],
        [
            [
                joint,
                *(number(p[j], run.unit("torque_applied", j)) for p in peaks),
                number(100 * shares[j], "%"),
            ]
            for j, joint in enumerate(run.joints)
        ],
    )
    yield image(charts.commands(run), "Each joint's desired and applied command")


def timing(run: Digest) -> Iterator[Element]:
    found, period_us = run.timing, 1e6 / run.log.rate_hz
    if run.log.about["clock"] == "virtual":
        yield tag(
            "p", "On the virtual clock no cycle is late. Compute times are real, without real-time priority."
        )
    yield image(charts.timing(run), "Compute time and lateness")
    parts = {"lateness of waking": found.wake, **found.stages, "all stages": found.compute}
    yield table(
        ["Time per stage (µs)", *Histogram().summary(), "p99 of the period"],
        [
            [name, *map(number, each.summary().values()), f"{each.percentile(99) / period_us:.1%}"]
            for name, each in parts.items()
        ],
    )
    yield tag(
        "p", "The worst cycles, from deadline to end. The blame goes to the part furthest above its median."
    )
    rows = []
    for cycle in found.worst:
        blamed = found.blame(cycle)
        cells = [
            tag("strong", number(us)) if part == blamed else number(us) for part, us in cycle.parts_us.items()
        ]
        cause = "waking (the host)" if blamed == WAKING else blamed
        rows.append(
            [f"{cycle.time_s:.3f}", number(cycle.total_us), cause, *cells, _alarming(cycle.missed_deadlines)]
        )
    yield table(
        ["Worst cycles (s)", "Total (µs)", "To blame", WAKING, *found.stages, "Deadlines missed"], rows
    )


def _links_by_kind(run: Digest) -> dict[str, list[str]]:
    names = defaultdict(list)
    for name in run.log.about["bus_load"]:
        names[run.log.about["rig"]["links"][name].get("kind", "can")].append(name)  # Format 1 had no other.
    return names


def links(run: Digest) -> Iterator[Element]:
    log, last = run.log, run.last
    counters = [(f"{joint}: samples missed", "samples_missed", j) for j, joint in enumerate(run.joints)]
    for kind, names in _links_by_kind(run).items():
        signals = {name: f"{kind}_{name}" for name in names}  # A link need not count anything.
        labels = next((log.signals[signal].labels for signal in signals.values() if signal in log), ())
        titles = [label.replace("_", " ") for label in labels]
        counters += [
            (f"{name}: {title}", signals[name], i) for name in names for i, title in enumerate(titles)
        ]
        yield table(
            [f"Link ({kind})", "Planned load", *map(str.capitalize, titles)],
            [
                [name, f"{log.about['bus_load'][name]:.0%}", *map(_alarming, last[signal] if labels else ())]
                for name, signal in signals.items()
            ],
        )
    ages_s = peak(run.derived, "feedback_age_s")
    yield table(
        ["Joint", "Samples missed", "Oldest feedback in the task"],
        [
            [joint, _alarming(last["samples_missed"][j]), number(1000 * ages_s[j], "ms")]
            for j, joint in enumerate(run.joints)
        ],
    )
    if sensors := [device for device in log.about["devices"] if f"{device}_samples" in log]:
        counters += [
            (f"{name}: {title.lower()}", f"{name}_{kind}", 0)
            for name in sensors
            for kind, title in SENSOR_COUNTERS.items()
            if f"{name}_{kind}" in log
        ]
        yield table(
            ["Sensor", "Samples", "Samples a second", *SENSOR_COUNTERS.values(), "Cycles saturated"],
            [_sensor_row(run, name) for name in sensors],
        )
    totals = {counter: np.ravel(last[counter[1]])[counter[2]] for counter in counters}
    if moving := sorted(filter(totals.get, totals), key=lambda counter: -totals[counter])[:COUNTERS_PLOTTED]:
        yield image(charts.counters(run, moving), "When the links lost data")


def _sensor_row(run: Digest, name: str) -> list[Element | str]:
    n_samples = float(run.last[f"{name}_samples"])
    counts = [run.last.get(f"{name}_{kind}") for kind in SENSOR_COUNTERS]
    return [
        name,
        number(n_samples),
        number(n_samples / max(run.duration_s, 1 / run.log.rate_hz)),
        *("–" if count is None else _alarming(float(count)) for count in counts),
        _alarming(run.signals.total[f"{name}_saturated"].sum()),
    ]


def faults(run: Digest) -> Iterator[Element]:
    if not run.faults:
        yield tag("p", "No fault latched.")
    for fault in run.faults:
        yield tag("p", f"At {fault.time_s:.3f} s, {fault}", class_="alert")
        joint = _joint_to_show(run, fault)
        yield image(charts.before_fault(run, fault, joint), "The cycles before the fault")
        yield _last_cycles(run, fault, joint)
    if run.n_faults > len(run.faults):
        yield tag(
            "p", f"{run.n_faults - len(run.faults)} later faults are not shown. See the signal named fault."
        )


def _joint_to_show(run: Digest, fault: FaultReport) -> int:
    """The joint that is blamed, or else the one furthest from its desired position."""
    if fault.device in run.joints:
        return run.joints.index(fault.device)
    return int(
        np.argmax(np.abs(fault.last_cycles["position_desired"][-1] - fault.last_cycles["position"][-1]))
    )


def _last_cycles(run: Digest, fault: FaultReport, joint: int) -> Element:
    rows = fault.last_cycles.where(slice(-CYCLES_LISTED, None))
    names = [
        "position_desired",
        "position_measured",
        "velocity",
        "torque_desired",
        "torque_applied",
        "torque_measured",
    ]
    return table(
        [
            f"{run.joints[joint]}: time (s)",
            "mode",
            *(f"{name.replace('_', ' ')} ({run.unit(name, joint)})" for name in names),
            "status word",
            "lateness (µs)",
        ],
        [
            [
                f"{rows['time_s'][i]:.4f}",
                Mode(int(rows["mode"][i])).name.lower(),
                *(f"{rows[name][i, joint]:.4f}" for name in names),
                f"{int(rows['status_word'][i, joint]):#06x}",
                number(rows["wake_us"][i]),
            ]
            for i in range(rows.n_cycles)
        ],
    )
