"""Rigs for tests, and ways to vary them."""

import threading
import tomllib
from contextlib import contextmanager
from pathlib import Path

import hil
from hil.mock.server import serving
from hil.rig_files import BUILT_IN, parse_rig

SAMPLES = Path(__file__).parent / "samples" / "rigs"
# For runs against the real clock on a computer that is busy with other things.
PATIENT = {"guard": {"feedback_timeout_s": 1.0, "watchdog_s": 1.5}}


def path_of(name):
    return next(path for folder in (SAMPLES, BUILT_IN) if (path := folder / f"{name}.toml").exists())


def load(name, **changes):
    return hil.load_rig(path_of(name), **changes)


def edited(name, edit):
    """The rig that results when `edit` has changed the file's tables in place."""
    data = tomllib.loads(path_of(name).read_text())
    edit(data)
    return parse_rig(data, path_of(name).parent)


@contextmanager
def served(rig):
    """The mock on the buses that the rig names, as `hil sim` serves it."""
    done = threading.Event()
    with serving(rig) as server:

        def serve():
            while not done.is_set():
                server.serve()

        thread = threading.Thread(target=serve)
        thread.start()
        try:
            yield server.shared
        finally:
            done.set()
            thread.join()
