"""The mock as the host sees it: some descriptors to open, a clock, and a way backstage."""

import pickle
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from tempfile import mkdtemp

from hil.core.clock import Clock
from hil.mock.build import Backstage, Ends, build_world
from hil.mock.world import VirtualClock, World
from hil.rig.schema import Rig
from hil_drivers.canbus.transport import socket_pair
from hil_drivers.errors import DeviceError

ANSWER_EVERY_S = 0.0002


@contextmanager
def _scratch_folder() -> Iterator[str]:
    """A shell removes it, and so does even if this process is killed."""
    folder = mkdtemp(prefix="hil-mock-")
    command = ["/bin/sh", "-c", 'read -r line; command -p rm -rf -- "$0"', folder]
    janitor = subprocess.Popen(command, stdin=subprocess.PIPE, process_group=0)
    try:
        yield folder
    finally:
        janitor.communicate(b"\n")


class MockHardware:
    """In lockstep with the loop if given no real clock, and otherwise in a process of its own."""

    def __init__(self, rig: Rig, seed: int, real_clock: Clock | None, resources: ExitStack) -> None:
        self.backstage = Backstage(rig)
        resources.enter_context(self.backstage.file)
        pairs = {plan.name: [resources.enter_context(end) for end in socket_pair()] for plan in rig.plans()}
        self._wires = {name: near for name, (near, _) in pairs.items()}
        ends = {name: (far.fileno(), near.fileno()) for name, (near, far) in pairs.items()}
        self.folder = resources.enter_context(_scratch_folder()) if rig.sensors else ""
        self._world: World | None = None
        if real_clock is None:
            self._world = build_world(rig, seed, ends, self.backstage, self.folder, resources)
            self.clock: Clock = VirtualClock(self._world)
        else:
            self.clock = real_clock
            self._start_process(rig, seed, ends, resources)
            for _, far in pairs.values():
                far.close()  # So that the loop sees it if the mock dies.

    def _start_process(self, rig: Rig, seed: int, ends: Ends, resources: ExitStack) -> None:
        backstage_fd = self.backstage.file.fileno()
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "hil.mock.server"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=[backstage_fd, *(fd for pair in ends.values() for fd in pair)],
            process_group=0,  # Ctrl-C is for the host, which still has to stop the drives.
        )
        resources.enter_context(process)
        assert process.stdin
        assert process.stdout
        pickle.dump((rig, seed, ends, backstage_fd, self.folder, self.clock.origin_ns), process.stdin)
        process.stdin.flush()
        if (answer := process.stdout.readline()).strip() != b"ready":
            raise DeviceError(f"the mock did not start: {(answer + process.stdout.read()).decode()}".strip())

    @contextmanager
    def open_wire(self, link: str) -> Iterator[socket.socket]:
        yield self._wires[link]

    @contextmanager
    def answering(self) -> Iterator[None]:
        """Let set-up talk to the devices. On the virtual clock no time passes, so runs repeat exactly."""
        if self._world is None:
            yield
            return
        world, done = self._world, threading.Event()

        def answer() -> None:
            while not done.wait(ANSWER_EVERY_S):
                world.answer()
            world.answer()

        thread = threading.Thread(target=answer, name="hil-mock-setup", daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
