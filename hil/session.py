"""An open rig: it owns the links, the loop's thread, the back end and the log, and lets time pass."""

import platform
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from importlib.metadata import version
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from hil.assembly import Assembly, ControllerFactory, assemble
from hil.backend import open_backend
from hil.core.realtime import CURE, LoopThread, NotRealTimeError, Scheduling
from hil.log.ownership import refuse_log_in_use
from hil.log.recorder import Listener, Recorder
from hil.log.rows import Rows
from hil.log.writer import LogWriter
from hil.models import Model
from hil.rig.schema import Rig
from hil_drivers.connection import Connection

LONGEST_VIRTUAL_STEP_S = 0.25  # Listeners and other threads get their turn this often.


class ClosedError(RuntimeError):
    def __init__(self) -> None:
        super().__init__("the robot is not open; use it inside its with block")


class Session:
    def __init__(
        self,
        rig: Rig,
        resources: ExitStack,
        *,
        fast: bool,
        seed: int,
        model: Model | None,
        controller: ControllerFactory | None,
        log: Path | None,
        listeners: Sequence[Listener],
        allow_non_realtime: bool,
        assemble: Callable[..., Assembly] = assemble,
    ) -> None:
        """Leaves the loop running with every drive disabled. `resources` closes it all."""
        if log is not None:
            refuse_log_in_use(log)  # Before any drive is configured.
        self.rig, self.fast = rig, fast
        # Any thread may post, and may run the virtual clock. A signal handler may do so in the midst of it.
        self._mail_lock, self._clock_lock = threading.RLock(), threading.RLock()
        self._is_closed = False
        self.backend = open_backend(rig, resources, fast=fast, seed=seed)
        assembly = assemble(rig, self.backend, seed=seed, model=model, controller=controller)
        self.loop, self.task, self._connections = assembly.loop, assembly.task, assembly.connections
        self.arming_checks = assembly.arming_checks
        if self.task.model is not None:
            resources.enter_context(self.task.model.lent())
        recording = resources.enter_context(ExitStack())
        self._links = {connection: resources.enter_context(ExitStack()) for connection in self._connections}
        self.thread = None if fast else LoopThread(self.loop, rig.loop)
        resources.callback(self._halt)  # Before the descriptors that the loop uses are closed.
        if self.thread and not (self.thread.scheduling.is_realtime or allow_non_realtime or rig.is_mock):
            raise NotRealTimeError(
                f"this rig is real hardware, and the loop is {self.thread.scheduling}. {CURE}. "
                "To run regardless, pass --allow-non-realtime (in Python, allow_non_realtime=True)"
            )
        with self._setting_up():
            fds = {connection: self._open(connection) for connection in self._connections}

        self.log: LogWriter | None = None
        if log is not None:
            epoch_ns = 0 if fast else time.time_ns() - round(1e9 * self.loop.clock.now_s)
            self.log = LogWriter(log, self.loop.signals.by_name, rig.rate_hz, epoch_ns, self._about(seed))
            recording.callback(self.log.close)
        self.recorder = Recorder(self.loop, [*filter(None, [self.log]), *listeners])
        recording.callback(self.recorder.close)
        self._attach(fds)
        if self.thread:
            self.thread.release()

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
            **self.backend.about(),
            "clock": "virtual" if self.fast else "real",
            "scheduling": self.scheduling and asdict(self.scheduling),
            "versions": {"python": platform.python_version(), "kernel": platform.release()}
            | {package: version(package) for package in packages},
        }

    @contextmanager
    def _setting_up(self) -> Iterator[None]:
        with self._clock_lock, self.backend.setting_up():
            yield

    def _open(self, connection: Connection) -> int:
        return self._links[connection].enter_context(connection.opened())

    def _attach(self, fds: dict[Connection, int]) -> None:
        """All at once, since a device's silence counts from then."""
        for connection, fd in fds.items():
            self.loop.attach(connection.device, fd)

    def _halt(self) -> None:
        self.loop.quit()
        with self._clock_lock:
            self._is_closed = True
        if self.thread:
            self.thread.close()

    def reset(self) -> None:
        """Configure every device again and clear the fault. The loop goes on holding what it holds."""
        self.loop.acknowledge()
        fds = {}
        with self._setting_up():
            held = set(compress(self.rig.joint_names, self.latest()["drive_enable"]))
            for connection, joints in self._connections.items():
                if held & joints:
                    connection.reconfigure(held & joints, loop_is_running=not self.fast)
                    continue
                self.loop.detach(connection.device)
                if not self.fast:
                    self.await_cycles()
                self._links[connection].close()
                fds[connection] = self._open(connection)
            self._attach(fds)
            self.loop.reset()
        self.await_cycles()

    def is_active(self, joint: str) -> bool | None:
        """As Connection.is_active()."""
        connection = next(each for each, joints in self._connections.items() if joint in joints)
        with self._setting_up():
            return connection.is_active(joint, loop_is_running=not self.fast)

    def await_cycles(self) -> None:
        """Return once a cycle has begun and ended. On the real clock one may be under way already."""
        for _ in range(1 if self.fast else 2):
            last_s = self.latest()["time_s"]
            while self.latest()["time_s"] == last_s:
                self.pass_time(1 / self.rig.rate_hz)

    def latest(self) -> Rows:
        """The newest cycle, without an axis for cycles."""
        return Rows(self.loop.latest.read(), self.loop.signals.by_name)

    def post(self, **values: ArrayLike) -> None:
        """Change input signals, all in the same cycle."""
        if refused := sorted(set(values) - self.loop.signals.inputs):
            inputs = ", ".join(sorted(self.loop.signals.inputs))
            raise ValueError(f"the signal {refused[0]} cannot be set; those that can are {inputs}")
        changes = [
            (self.loop.signals.by_name[name].start + element, number)
            for name, value in values.items()
            for element, number in enumerate(np.atleast_1d(value))
        ]
        while True:
            with self._mail_lock:
                if self.loop.mailbox.put(changes):
                    return
            self.pass_time(1 / self.rig.rate_hz)

    def pass_time(self, seconds: float) -> None:
        """Let up to this much time pass, and on the virtual clock at least one cycle."""
        if self._is_closed:
            raise ClosedError
        if self.fast:
            step_s = min(max(seconds, 1 / self.rig.rate_hz), LONGEST_VIRTUAL_STEP_S)
            with self._clock_lock:
                self.loop.run(self.loop.clock.now_s + step_s)
            self.recorder.keep_up()
        else:
            time.sleep(max(seconds, 0))
        self.backend.time_passed(self.log)
