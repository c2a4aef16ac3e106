"""Builds the mock world for a rig, on descriptors and shared memory that the caller provides."""

import mmap
import os
import socket
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack

import numpy as np

from hil.core.exchange import Board
from hil.mock import drives
from hil.mock.canopen_node import FluidPowerDrive, MotionDrive
from hil.mock.dictionary import Dictionary
from hil.mock.plant import Plant
from hil.mock.schedule import Schedule
from hil.mock.sensors.build import mock_sensors
from hil.mock.wire import Station, Wire
from hil.mock.world import World
from hil.rig.schema import Rig
from hil_drivers.canbus.plan import LinkPlan
from hil_drivers.canbus.settings import DbcDrive

SO_TIMESTAMPNS = 35

# For each link: the mock's descriptor, and the host's own end of the pair, or -1 on a real bus.
Ends = Mapping[str, tuple[int, int]]


class Backstage:
    """What passes between host and mock apart from the protocols: ground truth out, injected faults in."""

    def __init__(self, rig: Rig, fd: int | None = None) -> None:
        """Make the memory, or with `fd` join the one that another process made."""
        n_truth = 2 + 3 * len(rig.joints)
        size = 8 * (n_truth + Schedule.n_values(rig))
        # In memory, as a page on a disk could stall the loop. conda's Python has no memfd_create.
        self.file = tempfile.TemporaryFile(dir="/dev/shm") if fd is None else os.fdopen(fd, "r+b")  # noqa: SIM115
        self.file.truncate(size)
        memory = np.frombuffer(mmap.mmap(self.file.fileno(), size), dtype=np.float64)
        self.board = Board(memory[:n_truth])
        self.schedule = Schedule(rig, memory[n_truth:])
        if fd is None:
            self.schedule.clear()

    def truth(self) -> dict[str, np.ndarray]:
        positions, velocities, powered = self.board.read()[1:].reshape(3, -1)
        return {"position": positions, "velocity": velocities, "powered": powered > 0}


def _station(rig: Rig, plan: LinkPlan, name: str, plant: Plant, schedule: Schedule) -> Station:
    drive, joint, faults = plan.drives[name], rig.joint_names.index(name), schedule.windows_of(name)
    if isinstance(drive, DbcDrive):
        return drives.DbcDrive(plant, joint, faults, drive, plan.traffic[name])
    kind = MotionDrive if drive.profile == "cia402-torque" else FluidPowerDrive
    return kind(plant, joint, faults, Dictionary(drive, is_fd=plan.link.data_bitrate is not None))


def build_world(
    rig: Rig, seed: int, ends: Ends, backstage: Backstage, folder: str, resources: ExitStack
) -> World:
    """Mock sensors appear in `folder`, and stay there until `resources` closes."""
    rng, schedule = np.random.default_rng([seed, 1]), backstage.schedule
    plant = Plant(rig, schedule.windows_of("host"), rng)
    devices = []
    for plan in rig.plans():
        with socket.socket(fileno=os.dup(ends[plan.name][0])) as wire:
            wire.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
        stations = [_station(rig, plan, name, plant, schedule) for name in plan.drives]
        devices.append(Wire(plan.link, *ends[plan.name], stations, schedule.windows_of(plan.name), rng))
    return World(
        plant, [*devices, *mock_sensors(rig, plant, schedule, seed, folder, resources)], backstage.board
    )
