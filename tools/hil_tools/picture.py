"""The picture of a run: desired and actual motion early and late, and the learning curve."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hil.log.statistics import Array
from hil.log.summary import Summary
from hil.tasks.picture import ACTUAL, draw_joints
from hil.tasks.task import TASKS
from lwpr_c.files import atomic_write

if TYPE_CHECKING:
    from hil.runs import RunResult


def draw_motion(early: Axes, late: Axes, *, summary: Summary, task: str) -> None:
    # A log must open where the plug-in that ran it is not installed.
    draw = TASKS[task].draw if task in TASKS else draw_joints
    for axes, rows, name in ((early, summary.early, "Early"), (late, summary.late, "Late")):
        if rows is None:
            continue
        draw(axes, rows, summary.times_s(rows))
        axes.set_title("{}: {:.0f} to {:.0f} s".format(name, *summary.times_s(rows)[[0, -1]]))
        axes.margins(y=0.2)  # Room for the legend.
        axes.legend(loc="upper center", ncols=2, frameon=False)


def curve_points(summary: Summary) -> tuple[Array, Array]:
    return summary.error.points(max(min(1.0, summary.error.end_s / 10), summary.error.end_s / 200))


def save_picture(result: RunResult, task: str, title: str, path: Path) -> None:
    figure = Figure(figsize=(12, 3.8), layout="constrained")
    figure.suptitle(title, parse_math=False)
    early, late, curve = figure.subplots(1, 3)
    draw_motion(early, late, summary=result.summary, task=task)
    curve.semilogy(*curve_points(result.summary), color=ACTUAL)
    curve.set(
        title="Learning curve", xlabel="time (s)", ylabel=f"{result.error_name}, RMS ({result.error_unit})"
    )
    curve.grid(which="both", alpha=0.25)
    with atomic_write(path) as file:
        figure.savefig(file, format="png", dpi=100)
