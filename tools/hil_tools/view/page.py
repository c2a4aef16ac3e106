"""What the live view and the replay have in common."""

from typing import Any

import numpy as np
import viser
from viser.uplot import Series

from hil.core.axes import Array
from hil.log.rows import Rows
from hil_tools.view.about import About
from hil_tools.view.figure import Figure
from hil_tools.view.scene import Scene
from hil_tools.view.status import paragraph, status_html

FRAME_S = 1 / 30
PANEL_EVERY = 4  # Frames. Text that changes faster cannot be read.
MOST_POINTS = 1200  # Of a curve: three to a pixel.
LARGEST_PLOTTED = 1e30
BLUE, BLACK, GREEN, GREY, ORANGE = "#2878f0", "#222222", "#2f9e44", "#999999", "#f08c00"
PLOTS = {
    "Task error": {"task_error": BLACK},
    "Position": {"position_desired": BLUE, "position": BLACK},
    "Command": {
        "torque_applied": BLACK,
        "torque_learned": GREEN,
        "torque_feedback": GREY,
        "torque_external": ORANGE,
    },
}


class Page:
    """Its controls change only what is shown. They take effect in the next call of show()."""

    def __init__(self, server: viser.ViserServer, figure: Figure, about: About, position: Array) -> None:
        self._server, self._about = server, about
        server.gui.set_panel_label(about.name)
        server.gui.main_panel.dock_right()
        server.gui.main_panel.set_width(400)
        self.scene = Scene(server, figure, about, position)
        for note in figure.notes:
            self.note(note)
        self._status = server.gui.add_html(paragraph("Waiting for the robot."), order=10)
        self._desired = server.gui.add_checkbox("Desired pose", True, order=11)
        self._names = [f"{j + 1}. {name}" for j, (name, _) in enumerate(about.model_file.joints)]
        self._joint = server.gui.add_dropdown("Joint", self._names, order=12)
        self._plots: dict[str, Any] = {}

    def note(self, text: str) -> None:
        self._server.gui.add_html(paragraph(text), order=0)

    @property
    def choices(self) -> tuple[object, ...]:
        return self._desired.value, self._joint.value

    def show(self, window: Rows, start_s: float, *, with_panel: bool = True) -> None:
        """The last of these cycles, and plots of them all."""
        with self._server.atomic():
            self.scene.shows_desired = self._desired.value
            self.scene.show(Rows(window.table[-1], window.signals))
            if with_panel:
                self._status.content = status_html(window, self._about, start_s)
                stride = -(-window.n_cycles // MOST_POINTS)
                for title in PLOTS:
                    self._plot(
                        title, window.where(slice((window.n_cycles - 1) % stride, None, stride)), start_s
                    )

    def _plot(self, title: str, rows: Rows, start_s: float) -> None:
        if not (colours := {name: colour for name, colour in PLOTS[title].items() if name in rows.signals}):
            return
        joint = self._names.index(self._joint.value)
        first = rows.signals[next(iter(colours))]
        table = np.array(
            [rows["time_s"] - start_s, *(rows[n][:, joint] if first.labels else rows[n] for n in colours)]
        )
        table = table[:, (np.abs(table) < LARGEST_PLOTTED).all(axis=0)]
        # An axis has only three decimals, so the error is in thousandths.
        unit, scale = (first.units[joint], 1) if first.labels else (f"m{first.units[0]}", 1000)
        heading = f"{title} ({unit})"
        curves = (table[0].copy(), *np.ascontiguousarray(scale * table[1:]))
        if title not in self._plots:
            labels = {name: name.partition("_")[2] or "actual" for name in colours}
            self._plots[title] = self._server.gui.add_uplot(
                curves,
                (
                    {"label": "s"},
                    *(Series(label=labels[n], stroke=c, width=1.2) for n, c in colours.items()),
                ),
                title=heading,
                scales={"x": {"time": False}},
                axes=({"size": 32}, {"size": 52}),
                legend={"show": len(colours) > 1, "live": False},
                height=130,
                padding=(8, 16, 0, 0),
                order=20 + len(self._plots),
            )
        self._plots[title].data, self._plots[title].title = curves, heading
