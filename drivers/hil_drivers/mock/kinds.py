"""What the mock of a kind of link or sensor gives the mock back end.

An instance is made in the host's process, and may be pickled into the mock's own before it builds its device.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Set
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, NamedTuple, TypeVar

import numpy as np

from hil_drivers.links import LinkPlan
from hil_drivers.messages import parse_table
from hil_drivers.mock.cylinder_sheet import CylinderSheet
from hil_drivers.mock.device import MockDevice
from hil_drivers.mock.faults import Faults, Injected
from hil_drivers.mock.joint import JOINT_FAULTS, MockJoint
from hil_drivers.mock.plant import Plant
from hil_drivers.mock.ports import Port, PseudoTerminal, RealPort
from hil_drivers.registry import Registry
from hil_drivers.sensors.mounts import Mounts
from hil_drivers.sensors.settings import SensorSettings
from hil_drivers.serial_line import SerialLine
from hil_drivers.settings import PortSettings, Settings

Table = TypeVar("Table", bound=PortSettings)


@dataclass(frozen=True)
class MockContext:
    plant: Plant
    faults_of: Callable[[str], Faults]  # By a device's name.
    rng: np.random.Generator  # The only source of randomness, so that runs repeat.
    resources: ExitStack  # Closed when the mock ends.
    mounts: Mounts = field(default_factory=Mounts)

    def joint(self, name: str) -> MockJoint:
        return MockJoint(self.plant, name, self.faults_of(name))


class MockPort(ABC):
    faults: ClassVar[Set[Injected]] = frozenset()  # Those that its device acts on.

    def __init__(self, name: str) -> None:
        self.name = name
        self.path: Path | None = None  # Where it is to appear. None if it is served on the rig's own port.
        self.fds: tuple[int, ...] = ()  # Descriptors that the mock's process must inherit.

    def prepare(self, folder: Path, host_side: ExitStack, mock_side: ExitStack) -> None:
        """In the host's process, before build(). `mock_side` closes once the mock has its own copies."""
        self.path = folder / self.name

    def stand_in(self, settings: Table) -> Table:
        """The settings with which the real driver reaches this mock."""
        return settings.at(str(self.path))

    def serial_port(self, line: SerialLine, resources: ExitStack) -> Port:
        return PseudoTerminal(resources, self.path) if self.path else RealPort(resources, self.name, line)

    @abstractmethod
    def build(self, context: MockContext) -> MockDevice: ...


class ActuatorKind(NamedTuple):
    """What a joint's drive implies for the simulated machine, where the joint's `mock` table is silent."""

    encoder_step: float = (
        1e-6  # One count on the wire. This default suits a position that is sent as a float.
    )
    is_hydraulic: bool = False
    takes_spool: bool = False  # Then it cannot be electric.
    cylinder: CylinderSheet | None = None


class MockLink(MockPort):
    joint_faults: ClassVar[Set[Injected]] = JOINT_FAULTS  # Those that its drives act on.

    def __init__(self, plan: LinkPlan) -> None:
        super().__init__(plan.name)
        self.plan = plan

    def actuator(self, joint: str) -> ActuatorKind:
        return ActuatorKind()

    def part_faults(self) -> dict[str, Set[Injected]]:
        """Those of its drives' parts that are devices of their own, by name."""
        return {}


class MockSensor(MockPort):
    table: ClassVar[type[Settings]] = Settings  # The keys of the sensor's `mock` table.

    def __init__(self, settings: SensorSettings) -> None:
        super().__init__(settings.name)
        self.settings, self.key = settings, f"sensors.{settings.name}.mock"
        self.mock = parse_table(self.table, settings.mock, self.key)


MOCK_LINKS = Registry("lwpr_hil.mock_links", MockLink, "on the mock, a link's kind")  # type: ignore[type-abstract]
MOCK_SENSORS = Registry("lwpr_hil.mock_sensors", MockSensor, "on the mock, a sensor's kind")  # type: ignore[type-abstract]
