"""What the loop is compared with. Each gets the loop's priority, CPU, locked memory and hold on idle states."""

import json
import math
import shutil
import subprocess
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from hil.core.exchange import Ring
from hil.core.loop import BUFFERED_S
from hil.core.realtime import LoopThread, Scheduling
from hil.log.statistics import Histogram
from hil_tools.jitter.measurement import TICK_S, Measurement, Trial

CYCLICTEST_BINS_US = 100_000  # It has a bin for each microsecond. Beyond them only its maximum is known.


class PeerUnavailableError(RuntimeError):
    pass


class PythonLoop:
    """Sleeps to absolute deadlines, as a careful script would."""

    def __init__(self, rate_hz: float) -> None:
        self.records = Ring(round(BUFFERED_S * rate_hz), 1)
        self.missed_deadlines = 0
        self._period_s = 1 / rate_hz
        self._is_quitting = False

    def run(self) -> None:
        deadline_s = time.monotonic() + self._period_s
        while not self._is_quitting:
            time.sleep(max(deadline_s - time.monotonic(), 0))
            late_s = time.monotonic() - deadline_s
            self.records.put([[1e6 * late_s]])
            n_missed = max(math.floor(late_s / self._period_s), 0)
            self.missed_deadlines += n_missed
            deadline_s += (1 + n_missed) * self._period_s

    def quit(self) -> None:
        self._is_quitting = True


def measure_python(trial: Trial) -> Measurement:
    loop, wake = PythonLoop(trial.rate_hz), Histogram()
    with closing(LoopThread(loop, trial.settings)) as thread:
        thread.release()
        for _ in trial.ticks():
            wake.add(loop.records.take()[:, 0])
    wake.add(loop.records.take()[:, 0])
    return Measurement(wake, loop.missed_deadlines, thread.scheduling)


def cyclictest_arguments(trial: Trial, scheduling: Scheduling) -> list[str]:
    """The arguments that give cyclictest the scheduling that the loop really had."""
    return [
        "--quiet",
        "--threads=1",
        f"--interval={round(1e6 / trial.rate_hz)}",
        f"--loops={max(round(trial.seconds * trial.rate_hz), 1)}",
        f"--histogram={CYCLICTEST_BINS_US}",
        f"--priority={scheduling.priority}" if scheduling.priority else "--policy=other",
        *([f"--affinity={scheduling.cpus[0]}"] if len(scheduling.cpus) == 1 else []),
        *(["--mlockall"] if scheduling.memory_locked else []),
        *([] if scheduling.idle_states_held_off else ["--default-system"]),
    ]


def measure_cyclictest(trial: Trial, scheduling: Scheduling) -> Measurement:
    if not (program := shutil.which("cyclictest")):
        raise PeerUnavailableError("it is not installed (sudo apt install rt-tests)")
    with tempfile.TemporaryDirectory() as folder:
        results, began_s = Path(folder, "results.json"), time.monotonic()
        command = [program, *cyclictest_arguments(trial, scheduling), f"--json={results}"]
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as process:
            while process.poll() is None:
                trial.show_progress(time.monotonic() - began_s)
                if trial.stop.is_set():
                    process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(TICK_S)
            message = process.communicate()[1].strip().partition("\n")[0]
        try:
            return Measurement(read_cyclictest(results.read_text()), None, scheduling)
        except (OSError, ValueError, KeyError) as error:
            raise PeerUnavailableError(f"it did not run: {message or 'it left no results'}") from error


def read_cyclictest(text: str) -> Histogram:
    """It rounds down to whole microseconds. Samples beyond its last bin are counted as its maximum."""
    thread, wake = json.loads(text)["thread"]["0"], Histogram()
    bins = {float(late_us): count for late_us, count in thread["histogram"].items()}
    if n_beyond := thread["cycles"] - sum(bins.values()):
        bins[float(thread["max"])] = n_beyond
    wake.add(np.array(list(bins)), np.array(list(bins.values()), np.int64))
    return wake
