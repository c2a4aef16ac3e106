"""Runs the mock against the real clock: as the child of a real-time run, or on real buses for `hil sim`."""

import os
import pickle
import select
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from hil.core.clock import Clock
from hil.core.realtime import ask_for_priority, loop_cpu
from hil.mock.build import SharedState, build_world
from hil.mock.setup import MockSetup
from hil.mock.world import World
from hil.rig.schema import Rig

SLICE_S = 0.05  # How soon it notices that it is to stop.


class Server:
    def __init__(self, setup: MockSetup, world: World, clock: Clock, shared: SharedState) -> None:
        self.shared = shared
        self._world, self._clock = world, clock
        self._waiting_faults = setup.settings.faults
        self.priority = setup.priority
        world.skip_to(clock.now_s)

    @property
    def now_s(self) -> float:
        return self._world.now_s

    def serve(self, seconds: float = SLICE_S) -> None:
        """Serve for a moment. The rig file's faults start counting when a drive is first enabled."""
        self._world.follow(self._clock, seconds)
        if self._waiting_faults and self.shared.truth()["powered"].any():
            for injection in self._waiting_faults:
                self.shared.schedule.add(injection, self.now_s)
            self._waiting_faults = ()


@contextmanager
def serving(rig: Rig, seed: int = 0) -> Iterator[Server]:
    """Put the mock devices on the buses that the rig's links name."""
    if rig.is_mock:
        raise ValueError(
            'links: they are all "mock", so there is nowhere to serve; name a bus for each, '
            'such as interface = "socketcan", channel = "vcan0"'
        )
    setup = MockSetup(rig)
    shared = SharedState(setup)
    with shared.file, ExitStack() as resources:
        yield Server(setup, build_world(setup, seed, shared, resources), Clock(), shared)


def _serve_parent(resources: ExitStack) -> None:
    """Take the job from standard input, and serve until the parent closes it or dies."""
    setup, seed, shared_fd, origin_ns = pickle.load(sys.stdin.buffer)
    try:
        world = build_world(setup, seed, SharedState(setup, shared_fd), resources)
    except (ValueError, OSError) as error:
        sys.stdout.buffer.write(str(error).encode())
        return
    # Real devices do not wait for a CPU, nor take the loop's.
    if ask_for_priority(setup.priority):
        cpu = loop_cpu(setup.rig.loop)
        os.sched_setaffinity(0, os.sched_getaffinity(0) - {cpu} or {cpu})
    clock = Clock(origin_ns=origin_ns)
    world.skip_to(clock.now_s)
    print("ready", flush=True)
    while not select.select([sys.stdin], [], [], 0)[0]:
        world.follow(clock, SLICE_S)


if __name__ == "__main__":
    with ExitStack() as everything:
        _serve_parent(everything)
