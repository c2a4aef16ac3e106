"""The run's end of the live view. The viewer is a process of its own, and the run never waits for it."""

import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from hil.core.realtime import loop_cpu
from hil.log.rows import Rows
from hil.rig.schema import Rig
from hil_tools.view.about import About, require_viser, shown

MOST_WAITING = 50  # Blocks, which is five seconds on the real clock. Then the oldest are dropped.
ENDING_S = 5  # For the viewer to draw the last cycle, which may have a fault.


class Feed:
    """A listener."""

    def __init__(self, url: str, pipe: IO[bytes]) -> None:
        self.url, self._pipe = url, pipe
        self.devices: list[str] = []
        self._waiting: queue.SimpleQueue[Rows | None] = queue.SimpleQueue()
        threading.Thread(target=self._send, name="hil-view", daemon=True).start()

    def __call__(self, rows: Rows) -> None:
        if self._waiting.qsize() >= MOST_WAITING:
            with suppress(queue.Empty):
                self._waiting.get_nowait()
        self._waiting.put(shown(rows))

    def end(self) -> None:
        self._waiting.put(None)

    def _send(self) -> None:
        with suppress(OSError), self._pipe:  # The run goes on without a viewer.
            for rows in iter(self._waiting.get, None):
                pickle.dump((self.devices, rows), self._pipe)
                self._pipe.flush()
            pickle.dump((self.devices, None), self._pipe)


@contextmanager
def live_feed(rig: Rig, port: int) -> Iterator[Feed]:
    """The viewer is ready before the robot is opened, so that loading it cannot delay a cycle."""
    require_viser()
    cpus = os.sched_getaffinity(0) - {loop_cpu(rig.loop)} or os.sched_getaffinity(0)
    viewer = subprocess.Popen(
        [sys.executable, "-P", "-m", "hil_tools.view.live"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        start_new_session=True,  # Ctrl-C is for the run, whose end is still to be drawn.
    )
    assert viewer.stdin
    assert viewer.stdout
    try:
        pickle.dump((About.of_rig(rig), rig.home, port, cpus), viewer.stdin)
        viewer.stdin.flush()
        with viewer.stdout:
            answer = viewer.stdout.readline().decode().strip()
        if not answer.startswith("http://"):
            raise ValueError(answer or "the viewer did not start")
        feed = Feed(answer, viewer.stdin)
        try:
            yield feed
        finally:
            feed.end()
            with suppress(subprocess.TimeoutExpired):
                viewer.wait(ENDING_S)
    finally:
        viewer.kill()
        viewer.wait()
