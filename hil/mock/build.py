"""Builds the mock world for a rig, on shared memory that the caller provides."""

import mmap
import os
import tempfile
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from hil.core.exchange import SeqLock
from hil.head.mounts import find_mounts
from hil.mock.plant import MujocoPlant
from hil.mock.schedule import Schedule
from hil.mock.setup import MockSetup
from hil.mock.world import World
from hil_drivers.mock.kinds import MockContext


class SharedState:
    """What passes between host and mock apart from the protocols: ground truth out, injected faults in."""

    def __init__(self, setup: MockSetup, fd: int | None = None) -> None:
        """Make the memory, or with `fd` join the one that another process made."""
        n_truth, possible = 2 + 3 * len(setup.joints), setup.possible_faults
        size = 8 * (n_truth + Schedule.n_values(len(possible)))
        # In memory, as a page on a disk could stall the loop. conda's Python has no memfd_create.
        self.file = tempfile.TemporaryFile(dir="/dev/shm") if fd is None else os.fdopen(fd, "r+b")  # noqa: SIM115
        self.file.truncate(size)
        memory = np.frombuffer(mmap.mmap(self.file.fileno(), size), dtype=np.float64)
        self.latest = SeqLock(memory[:n_truth])
        self.schedule = Schedule(possible, memory[n_truth:])
        self.schedule.check(setup.settings.faults)
        if fd is None:
            self.schedule.clear()

    @property
    def now_s(self) -> float:
        """How far the mock has come."""
        return float(self.latest.read()[0])

    def truth(self) -> dict[str, np.ndarray]:
        positions, velocities, powered = self.latest.read()[1:].reshape(3, -1)
        return {"position": positions, "velocity": velocities, "powered": powered > 0}


def build_world(setup: MockSetup, seed: int, shared: SharedState, resources: ExitStack) -> World:
    """Its devices stay until `resources` closes."""
    rng = np.random.default_rng([seed, 1])
    plant = MujocoPlant(setup, shared.schedule.faults_of("host"), rng)
    mounts = find_mounts(setup.rig.head, setup.rig.axes, setup.rig.model_file, setup.rig.sensors)
    context = MockContext(plant, shared.schedule.faults_of, rng, resources, mounts)
    links = [link.build(context) for link in setup.links.values()]
    sensors = [
        sensor.build(replace(context, rng=np.random.default_rng([seed, 3, index])))
        for index, sensor in enumerate(setup.sensors.values())
    ]
    return World(plant, [*links, *sensors], shared.latest)
