"""The line that shows a run's progress: redrawn on a terminal, plain text when piped."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from hil.log.summary import Summary
from hil.robot import Robot

REDRAW_EVERY_S = 0.2
PRINT_EVERY_S = 2.0


def in_units(value: float | None, unit: str) -> str:
    return "none" if value is None else f"{1000 * value:.2f} m{unit}"


class LiveView:
    def __init__(self, progress: Progress, seconds: float) -> None:
        self._progress = progress
        self._bar = progress.add_task("arming", total=seconds)
        self._seconds = seconds
        self._next_s = 0.0

    def __call__(self, robot: Robot, summary: Summary) -> None:
        if time.monotonic() < self._next_s or not summary.cycles:
            return
        now, done_s = robot.signals(), summary.error.end_s
        parts = [
            f"{done_s:.1f}/{self._seconds:g} s",
            f"error {in_units(summary.error.rms(done_s - 1), now.signals['task_error'].units[0])}",
            *([f"{now['fields']:.0f} fields"] if "fields" in now else []),
            f"compute p99 {summary.compute.percentile(99):.0f} µs",
            f"missed {summary.missed_deadlines}",
        ]
        is_terminal = self._progress.console.is_terminal
        self._next_s = time.monotonic() + (REDRAW_EVERY_S if is_terminal else PRINT_EVERY_S)
        with suppress(OSError):  # A closed terminal must not cost the log and the model.
            if is_terminal:
                self._progress.update(self._bar, completed=done_s, description="  ".join(parts), refresh=True)
            else:
                print("  ".join(parts), file=self._progress.console.file, flush=True)


@contextmanager
def live_view(seconds: float) -> Iterator[LiveView]:
    console = Console(stderr=True)
    columns = (BarColumn(bar_width=None), TextColumn("{task.description}", markup=False))
    progress = Progress(*columns, console=console, auto_refresh=False, transient=True, expand=True)
    if console.is_terminal:
        progress.start()
    try:
        yield LiveView(progress, seconds)
    finally:
        if console.is_terminal:
            with suppress(OSError):
                progress.stop()
