"""Disturbs the computer during a measurement. All but the Python thread run as processes: this module's main."""

import mmap
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from enum import StrEnum

MEMORY_BYTES = 128 * 2**20  # Well beyond any last-level cache's share for one core.
DISK_FILE_MB = 32  # Enough for each fsync to keep the disk busy, and little enough to fit anywhere.
DISK_FOLDER = "/var/tmp"  # /tmp is often in memory.


class Load(StrEnum):
    CPU = "cpu"
    MEMORY = "memory"
    DISK = "disk"
    PYTHON = "python"


def _compute(stop: threading.Event) -> None:
    while not stop.is_set():
        sum(number * number for number in range(1000))


def _churn_memory(stop: threading.Event) -> None:
    """Mapping anew each time adds page faults to the traffic."""
    half = MEMORY_BYTES // 2
    while not stop.is_set():
        with mmap.mmap(-1, MEMORY_BYTES, flags=mmap.MAP_PRIVATE) as memory:
            memory.move(half, 0, half)
            memory.move(0, half, half)


def _write_disk(stop: threading.Event) -> None:
    block = os.urandom(2**20)
    with tempfile.TemporaryFile(dir=DISK_FOLDER) as file:
        while not stop.is_set():
            file.seek(0)
            for _ in range(DISK_FILE_MB):
                file.write(block)
            os.fsync(file.fileno())


@contextmanager
def _busy_thread() -> Iterator[None]:
    stop = threading.Event()
    thread = threading.Thread(target=_compute, args=[stop], name="hil-load", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


@contextmanager
def _busy_process(load: Load) -> Iterator[None]:
    command = [sys.executable, "-P", __file__, load]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, process_group=0) as process:
        assert process.stdout
        process.stdout.readline()
        yield
        if process.poll() is not None:
            raise OSError(f"the {load} load ended early, so the figures would not be those under load")


@contextmanager
def under_load(loads: Iterable[Load]) -> Iterator[None]:
    with ExitStack() as running:
        for load in loads:
            for _ in range(len(os.sched_getaffinity(0)) if load == Load.CPU else 1):
                running.enter_context(_busy_thread() if load == Load.PYTHON else _busy_process(load))
        yield


def _work_until_input_closes(load: Load) -> None:
    """So a load ends with its parent, even one that is killed."""
    stop = threading.Event()

    def await_end() -> None:
        os.read(0, 1)
        stop.set()

    threading.Thread(target=await_end, daemon=True).start()
    print("ready", flush=True)
    try:
        {Load.CPU: _compute, Load.MEMORY: _churn_memory, Load.DISK: _write_disk}[load](stop)
    except OSError as error:
        sys.exit(f"{load} load: {error}")


if __name__ == "__main__":
    _work_until_input_closes(Load(sys.argv[1]))
