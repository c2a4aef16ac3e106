"""The mock as a back end: in lockstep with the loop on the virtual clock, and otherwise in a process of its own."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from hil.backend import Backend
from hil.core.controller import Controller, Observer
from hil.log.writer import LogWriter
from hil.mock.build import SharedState, build_world
from hil.mock.loop_parts import HostFaults, TruthRecorder
from hil.mock.settings import Injection, MockSettings
from hil.mock.setup import MockSetup, as_built
from hil.mock.world import VirtualClock, World
from hil.rig.schema import Rig
from hil.tasks.mock import TRUE_SCORES
from hil.tasks.task import Task
from hil_drivers.errors import DeviceError
from hil_drivers.messages import parse_table
from hil_drivers.mock.faults import Injected
from hil_drivers.mock.kinds import MOCK_SENSORS

SERVE_EVERY_S = 0.0002  # About a CAN frame's time, so that set-up's hundreds of requests are quick.


@contextmanager
def _scratch_folder() -> Iterator[Path]:
    """A shell removes it, and so does even if this process is killed."""
    folder = mkdtemp(prefix="hil-mock-")
    command = ["/bin/sh", "-c", 'read -r line; command -p rm -rf -- "$0"', folder]
    remover = subprocess.Popen(command, stdin=subprocess.PIPE, process_group=0)
    try:
        yield Path(folder)
    finally:
        remover.communicate(b"\n")


class MockBackend(Backend):
    def __init__(self, rig: Rig, resources: ExitStack, *, fast: bool = False, seed: int = 0) -> None:
        super().__init__(rig, resources)
        self.setup = MockSetup(rig)
        self.shared = SharedState(self.setup)
        resources.enter_context(self.shared.file)
        self._waiting_faults = self.setup.settings.faults
        self.folder, mock_side = (
            resources.enter_context(_scratch_folder()),
            resources.enter_context(ExitStack()),
        )
        for port in self.setup.ports:
            port.prepare(self.folder, resources, mock_side)
        self._world: World | None = None
        if fast:
            self._world = build_world(self.setup, seed, self.shared, resources)
            self.clock = VirtualClock(self._world)
        else:
            self._start_process(seed, resources)
            mock_side.close()  # So that the loop sees it if the mock dies.

    def _start_process(self, seed: int, resources: ExitStack) -> None:
        shared_fd = self.shared.file.fileno()
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "hil.mock.server"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=[shared_fd, *(fd for port in self.setup.ports for fd in port.fds)],
            process_group=0,  # Ctrl-C is for the host, which still has to stop the drives.
        )
        resources.enter_context(process)
        assert process.stdin
        assert process.stdout
        pickle.dump((self.setup, seed, shared_fd, self.clock.origin_ns), process.stdin)
        process.stdin.flush()
        if (answer := process.stdout.readline()).strip() != b"ready":
            raise DeviceError(f"the mock did not start: {(answer + process.stdout.read()).decode()}".strip())

    @classmethod
    def check(cls, rig: Rig) -> None:
        """Only the tables: a real rig may have devices for which there is no mock."""
        parse_table(MockSettings, rig.mock, "mock")
        for joint in rig.joints:
            as_built(joint)
        for sensor in rig.sensors:
            if sensor.mock:
                MOCK_SENSORS[sensor.kind](sensor)

    def as_connected(self, rig: Rig) -> Rig:
        links = {name: mock.stand_in(rig.links[name]) for name, mock in self.setup.links.items()}
        sensors = tuple(self.setup.sensors[sensor.name].stand_in(sensor) for sensor in rig.sensors)
        return rig.model_copy(update={"links": links, "sensors": sensors})

    @contextmanager
    def setting_up(self) -> Iterator[None]:
        """On the virtual clock no time passes, so runs repeat exactly."""
        if self._world is None:
            yield
            return
        world, done = self._world, threading.Event()

        def serve() -> None:
            while not done.wait(SERVE_EVERY_S):
                world.serve_setup()
            world.serve_setup()

        thread = threading.Thread(target=serve, name="hil-mock-setup", daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def loop_parts(self, task: Task) -> tuple[list[Controller], list[Observer]]:
        """Ground truth comes after the task has been built, so that only its score can read it."""
        joints, kind = task.context.joints, self.setup.rig.task.kind
        truth = TruthRecorder(joints, self.shared.latest)
        score = TRUE_SCORES[kind]().build(task) if kind in TRUE_SCORES else task.score("position_true")
        faults = HostFaults(joints, self.clock, self.shared.schedule.faults_of("host"))
        return [*task.controllers, faults], [truth, *task.observers, score]

    def about(self) -> Mapping[str, object]:
        """With the defaults, which the rig's own tables leave out."""
        joints = {each.joint.name: each.settings.model_dump(mode="json") for each in self.setup.joints}
        sensors = {name: each.mock.model_dump(mode="json") for name, each in self.setup.sensors.items()}
        return {"mock": self.setup.settings.model_dump(mode="json") | {"joints": joints, "sensors": sensors}}

    def armed(self) -> None:
        for injection in self._waiting_faults:
            self.shared.schedule.add(injection, self.clock.now_s)
        self._waiting_faults = ()

    def time_passed(self, log: LogWriter | None) -> None:
        if self.shared.schedule.is_due(Injected.KILL_HOST, self.clock.now_s):
            os.kill(os.getpid(), signal.SIGKILL)
        if log and self.shared.schedule.is_due(Injected.FULL_DISK, self.clock.now_s):
            with Path("/dev/full").open("wb") as full:
                os.dup2(full.fileno(), log.fileno())

    def inject(self, injection: Mapping[str, Any]) -> None:
        self.shared.schedule.add(parse_table(Injection, injection), self.clock.now_s)
