"""The picture of a run: desired and actual motion early and late, and the learning curve."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hil.log.rows import Rows
from hil.log.statistics import Array
from hil.log.summary import Summary
from lwpr_c.files import atomic_write

if TYPE_CHECKING:
    from hil.runs import RunResult

DESIRED, ACTUAL = "#9aa5b1", "#c2410c"


def _draw_hand(axes: Axes, rows: Rows) -> None:
    axes.plot(*rows["hand_desired"][:, 1:].T, color=DESIRED, linewidth=3, label="desired")
    axes.plot(*rows["hand_actual"][:, 1:].T, color=ACTUAL, linewidth=1, label="actual")
    axes.set(xlabel="y (m)", ylabel="z (m)")
    axes.set_aspect("equal", adjustable="datalim")


def _draw_joints(axes: Axes, rows: Rows, start_s: float) -> None:
    times_s = rows["time_s"] - start_s
    axes.plot(times_s, rows["position_desired"], color=DESIRED, linewidth=3)[0].set_label("desired")
    axes.plot(times_s, rows["position"], color=ACTUAL, linewidth=1)[0].set_label("actual")
    axes.set(xlabel="time (s)", ylabel="joint position")


def _draw_slip(axes: Axes, rows: Rows, start_s: float) -> None:
    slip = "slip_true" if "slip_true" in rows else next(name for name in rows if name.endswith("_slip"))
    times_s = rows["time_s"] - start_s
    axes.plot(times_s, rows["head_motion"][:, 2], color=DESIRED, linewidth=3, label="head's pan")
    axes.plot(times_s, rows[slip], color=ACTUAL, linewidth=1)[0].set_label("slip")
    axes.set(xlabel="time (s)", ylabel="rad")


def draw_motion(early: Axes, late: Axes, *, summary: Summary) -> None:
    for axes, rows, name in ((early, summary.early, "Early"), (late, summary.late, "Late")):
        if rows is None:
            continue
        if "hand_desired" in rows:
            _draw_hand(axes, rows)
        elif "head_motion" in rows:
            _draw_slip(axes, rows, summary.start_s)
        else:
            _draw_joints(axes, rows, summary.start_s)
        axes.set_title("{}: {:.0f} to {:.0f} s".format(name, *summary.times_s(rows)[[0, -1]]))
        axes.margins(y=0.2)  # Room for the legend.
        axes.legend(loc="upper center", ncols=2, frameon=False)


def curve_points(summary: Summary) -> tuple[Array, Array]:
    return summary.error.points(max(min(1.0, summary.error.end_s / 10), summary.error.end_s / 200))


def save_picture(result: RunResult, title: str, path: Path) -> None:
    figure = Figure(figsize=(12, 3.8), layout="constrained")
    figure.suptitle(title, parse_math=False)
    early, late, curve = figure.subplots(1, 3)
    draw_motion(early, late, summary=result.summary)
    curve.semilogy(*curve_points(result.summary), color=ACTUAL)
    curve.set(
        title="Learning curve", xlabel="time (s)", ylabel=f"{result.error_name}, RMS ({result.error_unit})"
    )
    curve.grid(which="both", alpha=0.25)
    with atomic_write(path) as file:
        figure.savefig(file, format="png", dpi=100)
