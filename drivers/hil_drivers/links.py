"""What a kind of link, and a kind of drive on it, give the rest of the toolkit."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from hil_drivers.connection import Connection
from hil_drivers.joints import Joints
from hil_drivers.registry import TableRegistry
from hil_drivers.settings import Name, PortSettings, Settings


class DriveSettings(Settings):
    """A joint's `drive` table."""

    profile: str
    link: Name
    position_offset: float = 0.0  # The joint's position at count zero. Calibration adds to it.
    link_kind: ClassVar[str]  # The kind of link that such a drive sits on.

    @classmethod
    def guess(
        cls, position_limits: tuple[float, float], torque_limit: float, is_slide: bool
    ) -> "DriveGuess | None":
        """For `hil init`: a drive that could serve such a joint. None if too much is unknown."""
        return None

    @property
    def measures_torque(self) -> bool:
        """Whether the driver fills torque_measured, which the guard then holds against the command."""
        return False

    @property
    def takes_position(self) -> bool:
        """Whether the drive closes the position loop. Its driver then sends position_applied, and no torque."""
        return False

    @property
    def has_rotor(self) -> bool:
        """Whether a motor turns with the joint. `hil check` then allows for inertia that the model file lacks."""
        return True


class DriveGuess(NamedTuple):
    keys: Mapping[str, str | float]  # Of the drive's table, besides profile, link and node.
    position_step: float  # One count of its encoder, in the joint's rad or m.
    link_keys: Mapping[str, str | float] = {}
    rate_hz: float = 480


class DrivenJoint(NamedTuple):
    drive: DriveSettings
    position_limits: tuple[float, float]
    torque_limit: float


@dataclass(frozen=True)
class LinkPlan(ABC):
    """A link with the joints on it. Making one touches no hardware."""

    name: str
    link: "LinkSettings"
    joints: Mapping[str, DrivenJoint]  # By name, in the rig's order.
    rate_hz: float

    @property
    @abstractmethod
    def load(self) -> float:
        """The share of time for which the link is busy."""

    @abstractmethod
    def check(self) -> None:
        """As the rig is loaded, raise a ValueError that names the key and the cure if this cannot work."""

    @abstractmethod
    def connect(self, joints: Joints, *, timeout_s: float, watchdog_s: float) -> Connection:
        """A drive that is silent for `timeout_s` is a fault. One that gets no command for `watchdog_s` must stop."""


class LinkSettings(PortSettings):
    """A `[links.NAME]` table."""

    @abstractmethod
    def plan(self, name: str, joints: Mapping[str, DrivenJoint], rate_hz: float) -> LinkPlan: ...


LINKS = TableRegistry("lwpr_hil.links", LinkSettings, "kind", default="can")  # type: ignore[type-abstract]
DRIVES = TableRegistry("lwpr_hil.drives", DriveSettings, "profile")
