"""The live viewer's process. It reads cycles from the run on standard input, and has no way to answer."""

import os
import pickle
import sys
import threading
import time
from contextlib import suppress
from itertools import count

import numpy as np

from hil.log.rows import Rows
from hil_tools.view.about import WINDOW_S, About
from hil_tools.view.figure import Figure, dials
from hil_tools.view.page import FRAME_S, PANEL_EVERY, Page
from hil_tools.view.server import Server, serving

NICENESS = 10
MOST_BEHIND_S = 0.25  # Cycles come ten times a second, and are shown up to this late so as to move smoothly.


class Receiver(threading.Thread):
    def __init__(self, about: About) -> None:
        super().__init__(daemon=True)
        self.rows: Rows | None = None  # The newest seconds.
        self.start_s, self._about = 0.0, about

    def run(self) -> None:
        newest = slice(-round(WINDOW_S * self._about.rate_hz), None)
        with suppress(EOFError, pickle.UnpicklingError):  # The run was killed.
            while True:
                self._about.devices[:], rows = pickle.load(sys.stdin.buffer)
                if rows is None:
                    return
                if self.rows is None:
                    self.start_s = float(rows["time_s"][0])
                self.rows = (self.rows.followed_by(rows) if self.rows else rows).where(newest)


def follow(server: Server, page: Page, about: About) -> None:
    receiver, at_s, last_s = Receiver(about), -np.inf, time.monotonic()
    receiver.start()
    for frame in count():
        receiver.join(FRAME_S)
        is_over, rows = not receiver.is_alive(), receiver.rows
        elapsed_s, last_s = time.monotonic() - last_s, time.monotonic()
        if rows and server.get_clients():
            times_s = rows["time_s"]
            at_s = np.clip(at_s + elapsed_s, times_s[-1] - (0 if is_over else MOST_BEHIND_S), times_s[-1])
            window = rows.where(slice(max(np.searchsorted(times_s, at_s, "right"), 1)))
            page.show(window, receiver.start_s, with_panel=is_over or frame % PANEL_EVERY == 0)
        if is_over:
            break
    if server.get_clients():
        page.note("The run has ended. hil view replays its log.")
        server.flush()
        time.sleep(0.5)  # viser sends on its own thread, and does not say when it has.


def main() -> None:
    about, home, port, cpus = pickle.load(sys.stdin.buffer)
    source = about.model_file
    try:
        figure = Figure(source) if source.path else dials(source, "The rig has no model.")
    except (ValueError, OSError) as error:
        print(" ".join(str(error).split()))
        return
    with serving(port) as server:
        page = Page(server, figure, about, home)
        for thread in threading.enumerate():  # Linux keeps both for each thread, and later ones inherit them.
            os.sched_setaffinity(thread.native_id or 0, cpus)
            with suppress(PermissionError):  # It is nicer already.
                os.setpriority(os.PRIO_PROCESS, thread.native_id or 0, NICENESS)
        print(server.url, flush=True)
        sys.stdout = sys.stderr
        follow(server, page, about)


if __name__ == "__main__":
    main()
