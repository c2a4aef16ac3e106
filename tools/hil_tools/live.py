"""Shows a run while it lasts: a few lines redrawn on a terminal, and plain text when piped."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np
from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from hil.log.summary import Summary
from hil.robot import Robot
from hil_tools.output import in_units

REDRAW_EVERY_S = 0.2  # Drawing holds the GIL, so it is no more frequent than people can read.
PRINT_EVERY_S = 2.0  # Piped lines stay, so there are fewer.
SPARKS = "▁▂▃▄▅▆▇█"
N_SPARKS = 40  # With its label, the line fits in 80 columns.


def _status(robot: Robot, summary: Summary, seconds: float) -> dict[str, str]:
    now, done_s, fault = robot.signals(), summary.error.end_s, robot.fault
    status = {
        "time": f"{done_s:.1f}/{seconds:g} s",
        "error": in_units(summary.error.rms(done_s - 1), now.signals["task_error"].units[0]),
    }
    if "fields" in now:
        status["fields"] = f"{now['fields']:.0f}"
    status["compute"] = f"p99 {summary.compute.percentile(99):.0f} µs"
    if robot.scheduling:
        status["lateness"] = f"p99 {summary.wake.percentile(99):.0f} µs, {summary.missed_deadlines} missed"
    log = robot.session.log
    if log and log.error:
        status["log"] = f"ended: {log.error.strerror}"
    elif now["records_dropped"]:
        status["log"] = f"{now['records_dropped']:.0f} records dropped"
    status["fault"] = f"{fault.name} ({fault.device})" if fault else "none"
    return status


def _sparkline(summary: Summary) -> str:
    """The error since the start, on a log scale."""
    _, errors = summary.error.points(max(summary.error.end_s / N_SPARKS, 0.5))
    levels = np.log(errors[np.isfinite(errors) & (errors > 0)])
    if not len(levels):
        return ""
    heights = (levels - levels.min()) / max(np.ptp(levels), math.log(2))
    return "".join(SPARKS[round(height * (len(SPARKS) - 1))] for height in heights)


class LiveView:
    def __init__(self, live: Live, seconds: float) -> None:
        self._live = live
        self._seconds = seconds
        self._next_s = 0.0

    def __call__(self, robot: Robot, summary: Summary) -> None:
        if not robot.read("fault") and (time.monotonic() < self._next_s or not summary.error.end_s):
            return
        status = _status(robot, summary, self._seconds)
        self._next_s = time.monotonic() + (REDRAW_EVERY_S if self._live.is_started else PRINT_EVERY_S)
        with suppress(OSError):  # A closed terminal must not cost the log and the model.
            if self._live.is_started:
                self._live.update(self._panel(status, summary), refresh=True)
            else:
                line = "  ".join(f"{label} {text}" for label, text in status.items())
                print(line, file=self._live.console.file, flush=True)

    def _panel(self, status: dict[str, str], summary: Summary) -> Group:
        if not self._live.console.options.ascii_only:
            status["error"] = f"{status['error']:<12} {_sparkline(summary)}"
        table = Table.grid(padding=(0, 2))
        for label, text in status.items():
            is_bad = label in ("fault", "log") and text != "none"
            table.add_row(Text(label, "dim"), Text(text, "bold red" if is_bad else "", no_wrap=True))
        return Group(table, ProgressBar(self._seconds, summary.error.end_s, width=64))


@contextmanager
def live_view(seconds: float) -> Iterator[LiveView]:
    console = Console(stderr=True)
    live = Live(Text("arming"), console=console, auto_refresh=False, transient=True, redirect_stdout=False)
    if console.file.isatty() and not console.is_dumb_terminal:
        live.start(refresh=True)
    try:
        yield LiveView(live, seconds)
    finally:
        with suppress(OSError):
            live.stop()
