"""How `hil jitter` tells its result."""

import math
from collections.abc import Sequence

from hil.core.realtime import CURE
from hil.log.statistics import Histogram
from hil_tools.jitter.comparison import Comparison
from hil_tools.jitter.measurement import Measurement

EDGES_US = [edge_us for edge_us in Histogram.ROUND_EDGES_US if edge_us <= 10_000]
BAR_WIDTH = 12  # With this, three contenders fit in 80 columns.
TITLES = {"loop": "hil loop", "cyclictest": "cyclictest", "python": "plain Python"}


def _describe(measurement: Measurement) -> dict[str, object]:
    *counts, overflow = measurement.wake.regrouped(EDGES_US)
    return {
        "cycles": measurement.cycles,
        "missed_deadlines": measurement.missed_deadlines,
        "wake_us": measurement.wake.summary(),
        "histogram": {"upper_edges_us": EDGES_US, "counts": counts, "overflow": overflow},
        "scheduling": measurement.scheduling.as_json(),
    }


def as_json(found: Comparison, failures: Sequence[str]) -> dict[str, object]:
    loop, timing = found.loop, found.loop.timing
    assert timing
    return {
        "rig": found.rig and found.rig.name,
        "rate_hz": found.trial.rate_hz,
        "seconds": found.trial.seconds,
        "loads": list(found.loads),
        **_describe(loop),
        "compute_us": timing.compute.summary(),
        "stage_us": {stage: histogram.summary() for stage, histogram in timing.stages.items()},
        "worst_cycles": [
            {"time_s": cycle.time_s, "total_us": round(cycle.total_us, 3), "blame": timing.blame(cycle)}
            for cycle in timing.worst
        ],
        "fault": loop.fault and loop.fault.name,
        **{
            name: _describe(found.peers[name]) if name in found.peers else None
            for name in ("cyclictest", "python")
        },
        "skipped": found.skipped,
        "interrupted": found.trial.stop.is_set(),
        "passed": not failures,
        "failures": failures,
    }


def as_text(found: Comparison, failures: Sequence[str]) -> str:
    contenders = {TITLES[name]: each for name, each in {"loop": found.loop, **found.peers}.items()}
    parts = [
        _conditions(found),
        _percentiles(contenders),
        _histogram(contenders),
        _stages(found),
        [f"No {name}: {reason}" for name, reason in found.skipped.items()],
        [f"FAILED: {failure}" for failure in failures],
    ]
    return "\n\n".join("\n".join(line.rstrip() for line in lines) for lines in parts if lines)


def _conditions(found: Comparison) -> list[str]:
    trial, rig, scheduling = found.trial, found.rig, found.loop.scheduling
    what = f"{rig.name}, {'on the mock' if rig.is_mock else 'drives disabled'}," if rig else "The empty loop"
    load = f"under load ({', '.join(found.loads)})" if found.loads else "without added load"
    idle_states = "held off" if scheduling.idle_states_held_off else "allowed"
    return [
        f"{what} at {trial.rate_hz:g} Hz, {load}{', stopped early' if trial.stop.is_set() else ''}",
        f"Scheduling: {scheduling}; idle states {idle_states}",
        *([] if scheduling.is_realtime or not trial.settings.priority else [CURE]),
    ]


def _row(label: str, cells: Sequence[object]) -> str:
    return f"{label:<14}" + "".join(f"{cell:>11}" for cell in cells)


def _spread(histogram: Histogram) -> list[str]:
    return [
        f"{value_us:.2f}" if value_us < 10 else f"{value_us:.0f}" for value_us in histogram.summary().values()
    ]


def _percentiles(contenders: dict[str, Measurement]) -> list[str]:
    lines = [_row("Lateness (µs)", [*Histogram().summary(), "cycles", "missed"])]
    for title, each in contenders.items():
        missed = "-" if each.missed_deadlines is None else each.missed_deadlines
        lines.append(_row(title, [*_spread(each.wake), each.cycles, missed]))
    return lines


def _histogram(contenders: dict[str, Measurement]) -> list[str]:
    """The bins and the bars are both on log scales, so that a single bad cycle shows."""
    columns = [each.wake.regrouped(EDGES_US) for each in contenders.values()]
    scale = (BAR_WIDTH - 1) / math.log10(max(10, *map(max, columns)))

    def bar(count: int) -> str:
        return f"{count:>8} {'#' * (1 + round(scale * math.log10(count)))}" if count else ""

    def line(label: str, cells: Sequence[str]) -> str:
        return f"{label:>13} " + "".join(f"{cell:<{BAR_WIDTH + 10}}" for cell in cells)

    labels = [*(f"<= {edge_us:g}" for edge_us in EDGES_US), f"> {EDGES_US[-1]:g}"]
    rows = [
        line(label, [bar(count) for count in counts]) for label, *counts in zip(labels, *columns, strict=True)
    ]
    rows[-1] = line(labels[-1], [bar(column[-1]) or f"{0:>8}" for column in columns])
    return [line("Lateness (µs)", [f"{title:>{max(len(title), 8)}}" for title in contenders]), *rows]


def _stages(found: Comparison) -> list[str]:
    timing = found.loop.timing
    if not (timing and timing.worst):
        return []
    shown = {**(timing.stages if found.rig else {}), "whole cycle": timing.compute}
    worst = timing.worst[0]
    return [
        _row("Compute (µs)", list(Histogram().summary())),
        *(_row(name, _spread(histogram)) for name, histogram in shown.items()),
        f"The worst cycle ended {worst.total_us:.0f} µs after its deadline, in a period of "
        f"{1e6 / found.trial.rate_hz:.0f} µs; to blame: {timing.blame(worst)}",
    ]
