"""The plots of desired and actual motion that several tasks share."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from hil.core.axes import Array
    from hil.log.rows import Rows

DESIRED, ACTUAL = "#9aa5b1", "#c2410c"


def draw_joints(axes: Axes, rows: Rows, times_s: Array) -> None:
    axes.plot(times_s, rows["position_desired"], color=DESIRED, linewidth=3)[0].set_label("desired")
    axes.plot(times_s, rows["position"], color=ACTUAL, linewidth=1)[0].set_label("actual")
    axes.set(xlabel="time (s)", ylabel="joint position")


def draw_hand(axes: Axes, rows: Rows, times_s: Array) -> None:
    """Or the joints, where the score knows no hand."""
    if "hand_desired" not in rows:
        draw_joints(axes, rows, times_s)
        return
    axes.plot(*rows["hand_desired"][:, 1:].T, color=DESIRED, linewidth=3, label="desired")
    axes.plot(*rows["hand_actual"][:, 1:].T, color=ACTUAL, linewidth=1, label="actual")
    axes.set(xlabel="y (m)", ylabel="z (m)")
    axes.set_aspect("equal", adjustable="datalim")
