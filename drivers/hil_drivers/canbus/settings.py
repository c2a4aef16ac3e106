"""The rig file's keys for a CAN link, and what a drive on it has to provide."""

import socket
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, ClassVar, Self

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, model_validator

from hil_drivers.canbus.drive import CanDriver
from hil_drivers.canbus.message import Message, Quantity, Traffic
from hil_drivers.connection import Finding
from hil_drivers.joints import Joints
from hil_drivers.links import DrivenJoint, DriveSettings, LinkSettings
from hil_drivers.settings import MOCK


def _stays_on_a_wire(interface: str) -> str:
    if interface == "udp_multicast":
        raise ValueError("udp_multicast would send commands to the whole local network; use vcan")
    return interface


class BusSettings(LinkSettings):
    address_key = "interface"
    kind: str = "can"
    interface: Annotated[str, AfterValidator(_stays_on_a_wire)] = MOCK  # Or a python-can interface.
    channel: str | int = ""
    bitrate: PositiveInt = 1_000_000
    data_bitrate: PositiveInt | None = None  # Setting it turns CAN FD on.
    options: dict[str, str | int | float | bool] = Field(default_factory=dict)  # For python-can.

    @model_validator(mode="after")
    def _names_one_bus(self) -> Self:
        # With no name, SocketCAN would listen to every bus of the computer.
        if self.interface == "socketcan" and not (isinstance(self.channel, str) and self.channel):
            raise ValueError('socketcan needs the name of a network interface, such as channel = "can0"')
        return self

    @property
    def address(self) -> str:
        return f"{self.interface} {self.channel}"


@dataclass(frozen=True)
class DrivePlan:
    """One drive's place on its link."""

    joint: str
    traffic: Traffic
    sample_delay_s: float  # From the start of a cycle's sending until the drive reads its encoder.
    range_middle: float  # A count that wraps is first taken to lie near this position.
    timeout_s: float
    watchdog_s: float
    period_s: float
    position_limits: tuple[float, float]
    torque_limit: float
    link_ids: frozenset[int]  # Every identifier that the link's drives take.
    is_mock: bool


@dataclass(frozen=True)
class LinkContext:
    """What a drive may know of its link before any traffic is planned."""

    joints: Mapping[str, DrivenJoint]
    rate_hz: float
    is_fd: bool


class CanDriveSettings(DriveSettings):
    link_kind = "can"
    torque_quantity: ClassVar[Quantity] = "setpoint"  # The one that must reach as far as the torque limit.
    node: Annotated[int, Field(ge=0, le=2047)]
    encoder_period: PositiveFloat | None = None  # Where the count wraps, if before its field overflows.

    def on_link(self, joint: str, link: LinkContext) -> Self:
        """The drive that the plan uses: a copy, if it shares a node with others. Raises ValueError."""
        return self

    def encoder_span(self, position_limits: tuple[float, float]) -> tuple[float, float]:
        """What the position's field must reach, which differs if the encoder is not on the joint."""
        return position_limits

    @abstractmethod
    def traffic(self, is_fd: bool) -> Traffic:
        """Raises ValueError if the keys describe none."""

    @abstractmethod
    def driver(self, joints: Joints, plan: DrivePlan) -> CanDriver:
        """The part that runs in the loop."""

    @abstractmethod
    def configure(self, wire: socket.socket, plan: DrivePlan) -> None:
        """Make the drive ready for the loop, and leave it disabled. Raises DeviceError."""

    def set_up(self, wire: socket.socket, plan: DrivePlan, driver: CanDriver) -> Message | None:
        """As configure(), for a drive that has to tell its driver what it found. It may return another keep-alive."""
        self.configure(wire, plan)
        return None

    def is_active(self, wire: socket.socket, plan: DrivePlan) -> bool | None:
        """As Connection.is_active()."""
        return None

    def home(self, wire: socket.socket, plan: DrivePlan, *, search: bool) -> float:
        """As Connection.home()."""
        raise ValueError(f"joints.{plan.joint}.drive: the profile {self.profile} has no homing")

    def keep_alive(self, plan: DrivePlan) -> Message | None:
        """A frame for its watchdog. The loop sends it several times in `watchdog_s`, once for all who ask."""
        return None

    @abstractmethod
    def probe(self, wire: socket.socket, plan: DrivePlan) -> Finding:
        """Look at the drive without enabling it. It may raise DeviceError."""
