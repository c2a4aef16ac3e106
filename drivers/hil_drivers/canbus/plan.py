"""Works out a link's traffic from its settings, and refuses what cannot fit."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

from hil_drivers.canbus.cia301 import (
    EMCY_BASE,
    HEARTBEAT_BASE,
    NMT_ID,
    SDO_REPLY_BASE,
    SDO_REQUEST_BASE,
)
from hil_drivers.canbus.dbc import dbc_traffic
from hil_drivers.canbus.message import Message, Traffic
from hil_drivers.canbus.port import wire_time_s
from hil_drivers.canbus.profiles import HEARTBEAT_PERIOD_MS, SYNC, pdo_traffic
from hil_drivers.canbus.settings import DbcDrive, DriveSettings, LinkSettings

MAX_LOAD = 0.8  # The rest is for retransmissions, emergencies and the drives' reply time.
MAX_DRIVES = 32
SLCAN_BITS_PER_FRAME = 220


@dataclass(frozen=True)
class LinkPlan:
    name: str
    link: LinkSettings
    drives: Mapping[str, DriveSettings]  # By joint name, in the order of their commands.
    traffic: Mapping[str, Traffic]
    rate_hz: float

    @property
    def canopen_nodes(self) -> list[int]:
        return [drive.node for drive in self.drives.values() if not isinstance(drive, DbcDrive)]

    @property
    def outgoing(self) -> list[Message]:
        """SYNC goes last, so that the replies do not hold the commands up."""
        return [traffic.command for traffic in self.traffic.values()] + [SYNC] * bool(self.canopen_nodes)

    @property
    def incoming(self) -> list[Message]:
        return [message for traffic in self.traffic.values() for message in traffic.feedback]

    @property
    def incoming_ids(self) -> set[int]:
        bases = (EMCY_BASE, HEARTBEAT_BASE, SDO_REPLY_BASE)
        services = {base + node for base in bases for node in self.canopen_nodes}
        return services | {message.can_id for message in self.incoming}

    def wire_time_s(self, messages: list[Message]) -> float:
        data_bitrate = self.link.data_bitrate or self.link.bitrate
        return sum(wire_time_s(message, self.link.bitrate, data_bitrate) for message in messages)

    def sample_delay_s(self, joint: str) -> float:
        """From the start of sending until this joint's drive reads its encoder."""
        if isinstance(self.drives[joint], DbcDrive):
            earlier = list(self.traffic.values())[: list(self.traffic).index(joint)]
            return self.wire_time_s([traffic.command for traffic in (*earlier, self.traffic[joint])])
        return self.wire_time_s(self.outgoing)

    @property
    def load(self) -> float:
        """The share of time for which the bus is busy, with worst-case bit stuffing."""
        heartbeats = [Message(HEARTBEAT_BASE, bytes(1))] * len(self.canopen_nodes)
        return (
            self.wire_time_s(self.outgoing + self.incoming) * self.rate_hz
            + self.wire_time_s(heartbeats) * 1000 / HEARTBEAT_PERIOD_MS
        )


def _traffic(joint: str, drive: DriveSettings, link: LinkSettings) -> Traffic:
    is_fd = link.data_bitrate is not None
    try:
        traffic = dbc_traffic(drive) if isinstance(drive, DbcDrive) else pdo_traffic(drive, is_fd)
        if not is_fd and any(m.is_fd or len(m.template) > 8 for m in (traffic.command, *traffic.feedback)):
            raise ValueError("its messages need CAN FD; set the link's data_bitrate")
        if isinstance(drive, DbcDrive) and not traffic.command.is_fd:
            payloads = (drive.enable_frame, drive.disable_frame, *(data for _, data in drive.setup_frames))
            if any(len(bytes.fromhex(payload)) > 8 for payload in payloads):
                raise ValueError("its command is a classic frame, so its other frames take at most 8 bytes")
    except ValueError as error:
        raise ValueError(f"joints.{joint}.drive: {error}") from error
    return traffic


def _check_identifiers(plan: LinkPlan) -> None:
    owned = [(joint, m) for joint, t in plan.traffic.items() for m in (t.command, *t.feedback)]
    owned += [("CANopen's SYNC", SYNC), ("CANopen's NMT", Message(NMT_ID, b""))] * bool(plan.canopen_nodes)
    owned += [
        (f"CANopen node {node}", Message(base + node, b""))
        for node in set(plan.canopen_nodes)
        for base in (EMCY_BASE, SDO_REPLY_BASE, SDO_REQUEST_BASE, HEARTBEAT_BASE)
    ]
    for (one, first), (other, second) in combinations(owned, 2):
        told_apart = first.selector and second.selector and first.template != second.template
        if first.can_id == second.can_id and not told_apart:
            raise ValueError(
                f"links.{plan.name}: {one} and {other} both use identifier {first.can_id & 0x1FFFFFFF:#x}; "
                "give each drive its own node, and a DBC drive identifiers that CANopen leaves free"
            )


def _check_load(plan: LinkPlan) -> None:
    if plan.load > MAX_LOAD:
        raise ValueError(
            f"links.{plan.name}: {len(plan.drives)} drives at {plan.rate_hz:g} Hz need {plan.load:.0%} of "
            f"the bus, and the limit is {MAX_LOAD:.0%}; move joints to another link, use CAN FD, "
            f"or lower rate_hz to {int(plan.rate_hz * MAX_LOAD / plan.load) - 1}"
        )
    if plan.link.interface == "slcan":
        needed_baud = max(len(plan.outgoing), len(plan.incoming)) * SLCAN_BITS_PER_FRAME * plan.rate_hz
        if needed_baud > MAX_LOAD * float(plan.link.options.get("tty_baudrate", 115200)):
            raise ValueError(
                f"links.{plan.name}: slcan needs a serial line of {needed_baud / MAX_LOAD:.0f} baud here; "
                "raise options.tty_baudrate, lower rate_hz or use a SocketCAN adapter"
            )


def plan_link(name: str, link: LinkSettings, drives: Mapping[str, DriveSettings], rate_hz: float) -> LinkPlan:
    if len(drives) > MAX_DRIVES:
        raise ValueError(f"links.{name}: a link takes at most {MAX_DRIVES} drives; add another link")
    traffic = {joint: _traffic(joint, drive, link) for joint, drive in drives.items()}
    plan = LinkPlan(name, link, drives, traffic, rate_hz)
    _check_identifiers(plan)
    _check_load(plan)
    return plan
