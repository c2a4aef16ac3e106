"""Plays a log. It reads only the seconds that are shown, so an hour opens as quickly as a minute."""

import time
from functools import lru_cache, reduce
from itertools import count
from typing import Any

import numpy as np
import viser

from hil.log.reader import Log
from hil.log.rows import Rows
from hil_tools.view.about import WINDOW_S, About, shown
from hil_tools.view.figure import Figure
from hil_tools.view.page import FRAME_S, PANEL_EVERY, Page
from hil_tools.view.status import fault_text, touched

SPEEDS = {"0.1×": 0.1, "0.3×": 0.3, "1×": 1.0, "3×": 3.0, "10×": 10.0, "60×": 60.0}
MOST_EVENTS = 200  # Of each kind. A longer list could not be looked through.
SEARCH_SHARE = 0.5  # Of a frame's time, spent looking for faults and contacts until the log's end.


class Replay:
    def __init__(self, server: viser.ViserServer, log: Log, about: About, figure: Figure) -> None:
        self._server, self._log, self._about = server, log, about
        self._second = round(about.rate_hz)  # In cycles.
        self._block = lru_cache(2 * WINDOW_S + 2)(self._read)
        first = self._block(0)
        self._start_s = float(first["time_s"][0])
        self.page = Page(
            server, figure, about, first["position"][min(first.n_cycles - 1, self._second // 10)]
        )
        self._end_s = (log.n_cycles - 1) / about.rate_hz
        gui, step_s = server.gui, 1 / about.rate_hz
        # Any, because mypy takes the values of viser's controls to be read-only.
        self._time: Any = gui.add_slider("Time (s)", 0.0, round(self._end_s + 0.005, 2), 0.01, 0.0, order=1)
        self._playing: Any = gui.add_checkbox("Play", True, order=2)
        self._speed = gui.add_dropdown("Speed", list(SPEEDS), initial_value="1×", order=3)
        self._go_to = gui.add_dropdown("Go to", ["the start"], order=4)
        self._searching: Any = gui.add_progress_bar(0, order=5)
        self.events: dict[str, float] = {"the start": 0}  # Each one's place on the slider.
        self._n_events = {"fault": 0, "contact": 0}
        self._n_searched, self._was = 0, {"fault": False, "contact": False}
        self._at_s, self._sought_s, self._step_s = 0.0, list[float](), step_s

        # These run on viser's threads, and leave the work to the next frame.
        @self._time.on_update
        def _(event: viser.GuiEvent[viser.GuiSliderHandle[float]]) -> None:
            if event.client:
                self._seek(event.target.value)

        @self._go_to.on_update
        def _(event: viser.GuiEvent[viser.GuiDropdownHandle[str]]) -> None:
            if event.client and event.target.value in self.events:
                self._seek(self.events[event.target.value])

        @self._playing.on_update
        def _(event: viser.GuiEvent[viser.GuiCheckboxHandle]) -> None:
            if event.target.value and self._at_s >= self._end_s:
                self._sought_s.append(0)

    def run(self) -> None:
        """Until it is interrupted. Time stands still while no browser looks on."""
        last_s, drawn = time.monotonic(), None
        for frame in count():
            while self._n_searched < self._log.n_cycles and time.monotonic() < last_s + FRAME_S * (
                1 + SEARCH_SHARE
            ):
                self._search()
            time.sleep(max(last_s + FRAME_S - time.monotonic(), 0.005))
            elapsed_s, last_s = time.monotonic() - last_s, time.monotonic()
            if self._playing.value and self._server.get_clients():
                self._at_s += elapsed_s * SPEEDS.get(self._speed.value, 1)
            while self._sought_s:
                self._at_s = self._sought_s.pop(0)
            self._at_s = float(np.clip(np.nan_to_num(self._at_s), 0, self._end_s))
            if self._at_s == self._end_s:
                self._playing.value = False
            if (wanted := (self._at_s, self.page.choices)) != drawn:
                is_whole = not self._playing.value or frame % PANEL_EVERY == 0
                self._show(is_whole)
                drawn = wanted if is_whole else None

    def _seek(self, time_s: float) -> None:
        self._playing.value = False
        self._sought_s.append(time_s)

    def _show(self, with_panel: bool) -> None:
        end = round(self._at_s * self._about.rate_hz) + 1
        start = max(end - WINDOW_S * self._second, 0) if with_panel else end - 1
        numbers = range(start // self._second, (end - 1) // self._second + 1)
        rows, first = reduce(Rows.followed_by, map(self._block, numbers)), numbers[0] * self._second
        self.page.show(rows.where(slice(start - first, end - first)), self._start_s, with_panel=with_panel)
        if with_panel and abs(self._time.value - self._at_s) > 0.01 and not self._sought_s:
            self._time.value = round(self._at_s, 2)

    def _read(self, number: int) -> Rows:
        return shown(self._log.cycles(number * self._second, (number + 1) * self._second))

    def _search(self) -> None:
        first = self._n_searched
        rows = self._log.cycles(first, first + WINDOW_S * self._second)
        n_before = len(self.events)
        for kind in (kind for kind in self._was if kind in rows.signals):
            is_on = np.append(self._was[kind], rows[kind] != 0)
            self._was[kind] = bool(is_on[-1])
            for index in np.flatnonzero(is_on[1:] & ~is_on[:-1])[: MOST_EVENTS - self._n_events[kind]]:
                now = Rows(rows.table[index], rows.signals)
                joint = now.signals["position"].labels[touched(now).argmax()]
                what = fault_text(now, self._about, is_brief=True) if kind == "fault" else joint
                self.events[f"{now['time_s'] - self._start_s:.2f} s, {kind}: {what}"] = (
                    first + index
                ) * self._step_s
                self._n_events[kind] += 1
        if len(self.events) > n_before:
            self._go_to.options = sorted(self.events, key=self.events.__getitem__)
        self._n_searched += rows.n_cycles
        self._searching.value = 100 * self._n_searched // self._log.n_cycles
        self._searching.visible = self._n_searched < self._log.n_cycles
