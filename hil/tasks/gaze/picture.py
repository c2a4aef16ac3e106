"""The head's motion, and the slip that the eyes leave."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hil.tasks.picture import ACTUAL, DESIRED

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from hil.core.axes import Array
    from hil.log.rows import Rows


def draw_slip(axes: Axes, rows: Rows, times_s: Array) -> None:
    slip = "slip_true" if "slip_true" in rows else next(name for name in rows if name.endswith("_slip"))
    axes.plot(times_s, rows["head_motion"][:, 2], color=DESIRED, linewidth=3, label="head's pan")
    axes.plot(times_s, rows[slip], color=ACTUAL, linewidth=1)[0].set_label("slip")
    axes.set(xlabel="time (s)", ylabel="rad")
