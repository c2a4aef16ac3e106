"""An open rig: it owns the links, the loop's thread, the mock and the log, and lets time pass."""

import os
import platform
import signal
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from hil.assembly import assemble
from hil.core.clock import Clock
from hil.core.realtime import CURE, LoopThread, NotRealTimeError, Scheduling
from hil.log.recorder import Listener, Recorder
from hil.log.rows import Rows
from hil.log.writer import LogWriter
from hil.mock.hardware import MockHardware
from hil.rig.schema import Rig
from hil.tasks.task import Task
from hil_drivers.joints import Joints

LONGEST_VIRTUAL_STEP_S = 0.25


class Session:
    def __init__(
        self,
        rig: Rig,
        make_task: Callable[[Joints], Task],
        resources: ExitStack,
        *,
        fast: bool,
        seed: int,
        log: Path | None,
        listeners: Sequence[Listener],
        allow_non_realtime: bool,
    ) -> None:
        """Leaves the loop running with every drive disabled. `resources` closes it all."""
        self.rig, self.fast = rig, fast
        self._allow_non_realtime = allow_non_realtime or rig.is_mock
        self._mail_lock = threading.Lock()
        real_clock = Clock(rig.loop.spin_at(rig.rate_hz))
        self.mock = MockHardware(rig, seed, None if fast else real_clock, resources) if rig.is_mock else None
        assembly = assemble(rig, self.mock.clock if self.mock else real_clock, self.mock, make_task)
        self.loop, self.task, self._connections = assembly.loop, assembly.task, assembly.connections
        if self.task.model is not None:
            resources.enter_context(self.task.model.lent())
        recording = resources.enter_context(ExitStack())
        self._live = resources.enter_context(ExitStack())
        self.thread: LoopThread | None = None
        self._connect()

        self.log: LogWriter | None = None
        if log is not None:
            epoch_ns = 0 if fast else time.time_ns() - round(1e9 * real_clock.now_s)
            self.log = LogWriter(log, self.loop.signals.by_name, rig.rate_hz, epoch_ns, self._about(seed))
            recording.callback(self.log.close)
        self.recorder = Recorder(self.loop, [*filter(None, [self.log]), *listeners])
        recording.callback(self.recorder.close)
        self._start()

    @property
    def scheduling(self) -> Scheduling | None:
        """None on the virtual clock, where the loop runs in the caller's thread."""
        return self.thread.scheduling if self.thread else None

    def _about(self, seed: int) -> dict[str, object]:
        packages = ("lwpr-hil", "numpy", "mujoco-core", "python-can")
        return {
            "rig": self.rig.model_dump(mode="json"),
            "devices": self.loop.signals.device_names,
            "error_name": self.task.error_name,
            "bus_load": {plan.name: plan.load for plan in self.rig.plans()},
            "sample_settings": self.task.sample_settings,
            "seed": seed,
            "clock": "virtual" if self.fast else "real",
            "scheduling": self.scheduling and asdict(self.scheduling),
            "versions": {"python": platform.python_version(), "kernel": platform.release()}
            | {package: version(package) for package in packages},
        }

    def _connect(self) -> None:
        if not self.fast:
            self.thread = LoopThread(self.loop, self.rig.loop)
            self._live.callback(self.thread.close)
            if not (self.thread.scheduling.is_realtime or self._allow_non_realtime):
                raise NotRealTimeError(
                    f"this rig is real hardware, and the loop is {self.thread.scheduling}. {CURE}. "
                    "To run regardless, pass --allow-non-realtime (in Python, allow_non_realtime=True)"
                )
        with self.mock.answering() if self.mock else nullcontext():
            self._fds = [self._live.enter_context(connection.opened()) for connection in self._connections]
        if self.thread:
            self._live.callback(self.thread.close)  # Before the descriptors that it uses.

    def _start(self) -> None:
        for connection, fd in zip(self._connections, self._fds, strict=True):
            connection.device.attach(fd, self.loop.clock.now_s)
        self.loop.restart()
        if self.thread:
            self.thread.release()

    def reconnect(self) -> None:
        """Halt the loop, open and configure every link again, and go on with the fault cleared."""
        self._live.close()
        self._connect()
        self._start()

    def latest(self) -> Rows:
        """The newest cycle, without an axis for cycles."""
        return Rows(self.loop.latest.read(), self.loop.signals.by_name)

    def post(self, **values: ArrayLike) -> None:
        """Change signals, all in the same cycle."""
        letters = [
            (self.loop.signals.by_name[name].start + element, number)
            for name, value in values.items()
            for element, number in enumerate(np.atleast_1d(value))
        ]
        with self._mail_lock:
            while not self.loop.mailbox.put(letters):
                if not (self.fast or (self.thread and self.thread.is_running)):
                    raise RuntimeError("the loop is not running; call reset()")
                self.pass_time(1 / self.rig.rate_hz)

    def pass_time(self, seconds: float) -> None:
        """Let up to this much time pass, and on the virtual clock at least one cycle."""
        if self.fast:
            step_s = min(max(seconds, 1 / self.rig.rate_hz), LONGEST_VIRTUAL_STEP_S)
            self.loop.run(self.loop.clock.now_s + step_s)
            self.recorder.keep_up()
        else:
            time.sleep(max(seconds, 0))
        if self.mock:
            self._inject_host_faults(self.mock)

    def _inject_host_faults(self, mock: MockHardware) -> None:
        now_s = self.loop.clock.now_s
        if mock.backstage.schedule.is_due("kill_host", now_s):
            os.kill(os.getpid(), signal.SIGKILL)
        if self.log and mock.backstage.schedule.is_due("full_disk", now_s):
            self.log.fill_disk()
