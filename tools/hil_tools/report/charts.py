"""The report's plots. Times are the log's time_s, except in learning curves, which begin with the task."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullLocator

from hil.faults import FaultReport
from hil.log.rows import Rows
from hil.log.statistics import Array, Histogram
from hil.tasks.picture import ACTUAL, DESIRED
from hil_tools.picture import curve_points, draw_motion
from hil_tools.report.digest import Digest
from hil_tools.report.envelope import Envelope

BLUE, GREEN = "#1d4ed8", "#15803d"
STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "lwpr-hil",
    "text.parse_math": False,
    "axes.formatter.use_mathtext": False,
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.grid": True,
    "axes.xmargin": 0.01,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.alpha": 0.3,
    "lines.linewidth": 1,
    "legend.frameon": False,
}
WIDTH_IN = 11.0  # At the page's width, the plots' text then has about the size of the page's.


def _grid(
    n_rows: int, n_columns: int, row_in: float, legend: Mapping[str, str] | None = None
) -> tuple[Figure, Any]:
    """A figure's panels, with fixed margins: an automatic layout would take as long again as the drawing."""
    top_in, gap_in = 0.65 if legend else 0.3, 0.55
    height_in = top_in + n_rows * (row_in + gap_in)
    figure = Figure(figsize=(WIDTH_IN, height_in))
    margins = {"left": 0.065, "right": 0.975, "top": 1 - top_in / height_in, "bottom": gap_in / height_in}
    spacing = {"hspace": gap_in / row_in, "wspace": 0.08 * n_columns}
    panels = figure.subplots(n_rows, n_columns, squeeze=False, gridspec_kw=margins | spacing)
    if legend:
        keys = [Line2D([], [], color=colour, linewidth=3) for colour in legend.values()]
        figure.legend(keys, list(legend), loc="upper center", ncols=len(legend))
    for axes in panels[-1]:
        axes.set_xlabel("time (s)")
    return figure, panels


def _band(
    axes: Axes, run: Digest, envelope: Envelope, name: str, element: int, colour: str, width: float = 1
) -> None:
    """Shade from the least to the greatest value in each bin."""
    low, high = (rows[name].reshape(rows.n_cycles, -1)[:, element] for rows in (envelope.low, envelope.high))
    axes.fill_between(run.times_s, low, high, color=colour, linewidth=width)


def learning(runs: Mapping[str, Digest]) -> Figure:
    colours = dict(zip(runs, (ACTUAL, BLUE), strict=False))
    figure, [(error, fields)] = _grid(1, 2, 2.6, colours if len(runs) > 1 else None)
    for name, run in runs.items():
        if run.summary.cycles:
            error.plot(*curve_points(run.summary), color=colours[name], linewidth=1.5)
        if run.summary.cycles and "fields" in run.log:
            fields.plot(run.times_s - run.summary.start_s, run.signals.high["fields"], color=colours[name])
    names = dict.fromkeys(
        f"{run.log.about['error_name']}, RMS ({run.unit('task_error')})" for run in runs.values()
    )
    error.set(title=f"Learning curve: {'; '.join(names)}", xlabel="time in the task (s)")
    if any((np.asarray(line.get_ydata()) > 0).any() for line in error.lines):
        _use_log_scale(error.yaxis)
    fields.set(
        title="Fields in use" if fields.lines else "No fields: no model learned",
        xlabel="time in the task (s)",
    )
    fields.set_ylim(bottom=0)
    return figure


def _use_log_scale(axis: Axis) -> None:
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
    low, high = axis.get_view_interval()
    steps = (1,) if high > 300 * low else (1, 2, 5) if high > 5 * low else range(1, 10)
    axis.set_major_locator(LogLocator(subs=list(steps)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_locator(NullLocator())


def motion(run: Digest) -> Figure:
    figure, [panels] = _grid(1, 2, 3.0)
    draw_motion(*panels, summary=run.summary, task=run.log.about["rig"]["task"]["kind"])
    return figure


def tracking(run: Digest) -> Figure:
    figure, panels = _grid(
        len(run.joints), 2, 0.95, {"desired": DESIRED, "actual": ACTUAL, "desired − actual": BLUE}
    )
    for j, (joint, (position, error)) in enumerate(zip(run.joints, panels, strict=True)):
        _band(position, run, run.derived, "desired", j, DESIRED, 3)
        _band(position, run, run.derived, "actual", j, ACTUAL)
        _band(error, run, run.derived, "error", j, BLUE)
        position.set_title(f"{joint}: position ({run.unit('position', j)})")
        error.set_title(f"{joint}: error ({run.unit('position', j)})")
    return figure


def commands(run: Digest) -> Figure:
    legend = {
        "desired": DESIRED,
        "applied": ACTUAL,
        "cut by the guard": "black",
        "learned": GREEN,
        "feedback": BLUE,
    }
    figure, panels = _grid(len(run.joints), 2, 0.95, legend)
    for j, (joint, (whole, end)) in enumerate(zip(run.joints, panels, strict=True)):
        _band(whole, run, run.signals, "torque_desired", j, DESIRED, 3)
        _band(whole, run, run.signals, "torque_applied", j, ACTUAL)
        _band(whole, run, run.derived, "cut", j, "black", 0.7)
        whole.set_title(f"{joint}: command ({run.unit('torque_applied', j)})")
        if run.summary.late is not None:
            _draw_commands(end, run.summary.late, run.summary.late["time_s"], j)
        end.set_title(f"{joint}: the task's last seconds")
    return figure


def _draw_commands(axes: Axes, rows: Rows, times: Array, joint: int) -> None:
    axes.plot(times, rows["torque_desired"][:, joint], color=DESIRED, linewidth=3)
    for name, colour in (("torque_feedback", BLUE), ("torque_learned", GREEN), ("torque_applied", ACTUAL)):
        axes.plot(times, rows[name][:, joint], color=colour)


def timing(run: Digest) -> Figure:
    figure, [(course, spread)] = _grid(1, 2, 2.4, {"compute": ACTUAL, "lateness": BLUE, "period": "black"})
    for name, histogram, colour in (
        ("compute_us", run.timing.compute, ACTUAL),
        ("wake_us", run.timing.wake, BLUE),
    ):
        if histogram.max_us > 0:
            course.plot(run.times_s, run.signals.high[name], color=colour)
            counts = np.array(histogram.regrouped(Histogram.ROUND_EDGES_US))
            n_used = np.flatnonzero(counts)[-1] + 1
            edges_us = [0.5, *Histogram.ROUND_EDGES_US, 1e7][: n_used + 1]
            spread.stairs(
                np.maximum(counts[:n_used], 0.5), edges_us, baseline=0.5, color=colour, fill=True, alpha=0.5
            )
    period_us = 1e6 / run.log.rate_hz
    course.axhline(period_us, color="black", linestyle="--")
    spread.axvline(period_us, color="black", linestyle="--")
    course.set_title("The worst cycle of each moment (µs)")
    spread.set(title="Cycles (the first bar has all below 1 µs)", xlabel="µs")
    for axis in (course.yaxis, spread.xaxis, spread.yaxis):
        _use_log_scale(axis)
    return figure


def counters(run: Digest, moving: Sequence[tuple[str, str, int]]) -> Figure:
    """`moving` has a label, a signal and an element for each counter that is not zero."""
    figure, [[axes]] = _grid(1, 1, 2.0)
    for label, name, element in moving:
        axes.plot(
            run.times_s, run.signals.high[name].reshape(len(run.times_s), -1)[:, element], label=f" {label}"
        )
    axes.set_title("Counts since the start")
    axes.legend(loc="upper left", ncols=3)
    return figure


def before_fault(run: Digest, fault: FaultReport, joint: int) -> Figure:
    rows, name = fault.last_cycles, run.joints[joint]
    times_s = rows["time_s"] - fault.time_s
    legend = {
        "desired": DESIRED,
        "measured, applied, compute": ACTUAL,
        "learned": GREEN,
        "feedback, lateness": BLUE,
    }
    figure, [(position, command, late)] = _grid(1, 3, 2.2, legend)
    position.plot(times_s, rows["position_desired"][:, joint], color=DESIRED, linewidth=3)
    position.plot(times_s, rows["position_measured"][:, joint], color=ACTUAL)
    position.set_title(f"{name}: position ({run.unit('position', joint)})")
    _draw_commands(command, rows, times_s, joint)
    command.set_title(f"{name}: command ({run.unit('torque_applied', joint)})")
    late.plot(times_s, rows["compute_us"], color=ACTUAL)
    late.plot(times_s, rows["wake_us"], color=BLUE)
    late.set_title("Compute and lateness (µs)")
    for axes in (position, command, late):
        axes.set_xlabel("time to the fault (s)")
    return figure
