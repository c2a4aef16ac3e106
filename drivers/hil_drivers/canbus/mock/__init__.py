"""The mock of a CAN link, and what the mock of a drive profile gives it."""

import socket
from abc import ABC, abstractmethod
from collections.abc import Iterator, Set
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import cast

from hil_drivers.canbus.driver import CanLink, CanPlan
from hil_drivers.canbus.message import Traffic
from hil_drivers.canbus.mock.bus import MockBus, MockNode
from hil_drivers.canbus.settings import CanDriveSettings
from hil_drivers.canbus.transport import socket_pair
from hil_drivers.mock.faults import Injected
from hil_drivers.mock.joint import JOINT_FAULTS, MockJoint
from hil_drivers.mock.kinds import ActuatorKind, MockContext, MockLink, Table
from hil_drivers.registry import Registry

SO_TIMESTAMPNS = 35


class MockProfile(ABC):
    def __init__(self, drive: CanDriveSettings, traffic: Traffic, is_fd: bool) -> None:
        self.drive, self.traffic, self.is_fd = drive, traffic, is_fd

    def actuator(self) -> ActuatorKind:
        field = self.traffic.field("position")
        return ActuatorKind(abs(field.scale)) if field and not field.is_float else ActuatorKind()

    @abstractmethod
    def build(self, joint: MockJoint) -> MockNode: ...

    def nodes(self, context: MockContext, joint: str) -> list[MockNode]:
        """For a drive that is several devices."""
        return [self.build(context.joint(joint))]

    def part_faults(self, joint: str) -> dict[str, Set[Injected]]:
        """The faults of those further devices, by name."""
        return {}


MOCK_DRIVES = Registry("lwpr_hil.mock_drives", MockProfile, "on the mock, a CAN drive's profile")  # type: ignore[type-abstract]


class InheritedSocket(CanLink):
    """A link whose wire is open already, as the descriptor `channel`."""

    @contextmanager
    def open_wire(self, name: str) -> Iterator[socket.socket]:
        with socket.fromfd(int(self.channel), socket.AF_UNIX, socket.SOCK_SEQPACKET) as wire:
            yield wire


class MockCanLink(MockLink):
    plan: CanPlan
    faults = frozenset(
        {
            Injected.LOST_FRAMES,
            Injected.LATE_FRAMES,
            Injected.DUPLICATED_FRAMES,
            Injected.CORRUPT_FRAMES,
            Injected.BUS_OFF,
            Injected.FULL_QUEUE,
        }
    )
    joint_faults = JOINT_FAULTS | {Injected.SILENT_NODE, Injected.NODE_REBOOT, Injected.EMERGENCY}

    def _profile(self, joint: str) -> MockProfile:
        drive, is_fd = self.plan.drives[joint], self.plan.link.data_bitrate is not None
        return MOCK_DRIVES[drive.profile](drive, self.plan.traffic[joint], is_fd)

    def actuator(self, joint: str) -> ActuatorKind:
        return self._profile(joint).actuator()

    def part_faults(self) -> dict[str, Set[Injected]]:
        parts = (self._profile(joint).part_faults(joint) for joint in self.plan.joints)
        return {name: faults for each in parts for name, faults in each.items()}

    def prepare(self, folder: Path, host_side: ExitStack, mock_side: ExitStack) -> None:
        """The mock gets the host's end too, to fill its transmit queue."""
        near, far = socket_pair()
        self.fds = (mock_side.enter_context(far).fileno(), host_side.enter_context(near).fileno())

    def stand_in(self, settings: Table) -> Table:
        return cast(Table, InheritedSocket.model_validate(dict(settings) | {"channel": self.fds[1]}))

    def build(self, context: MockContext) -> MockBus:
        link = self.plan.link
        fd, host_fd = self.fds or (context.resources.enter_context(link.open_wire(self.name)).fileno(), -1)
        with socket.fromfd(fd, socket.AF_UNIX, socket.SOCK_SEQPACKET) as wire:
            wire.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
        nodes = [node for joint in self.plan.joints for node in self._profile(joint).nodes(context, joint)]
        return MockBus(link, fd, host_fd, nodes, context.faults_of(self.name), context.rng)
