"""The frames that a CANopen node exchanges with the loop."""

from collections.abc import Sequence
from dataclasses import replace

from hil_drivers.canbus.message import REMOTE_FRAME, Field, Message, Quantity, Service, Traffic
from hil_drivers.canopen.cia301 import (
    EMCY_BASE,
    HEARTBEAT_BASE,
    NMT_ID,
    RPDO_BASE,
    SDO_REPLY_BASE,
    SDO_REQUEST_BASE,
    SYNC_ID,
    TPDO_BASE,
)
from hil_drivers.canopen.settings import ObjectSettings

SYNC = Service("CANopen's SYNC", Message(SYNC_ID, b""))
NMT = Service("CANopen's NMT", Message(NMT_ID, b""))
# The PDOs show silence far sooner, so a node's heartbeat can be slow and cost the bus little.
HEARTBEAT_PERIOD_MS = 250
OPERATIONAL = b"\x05"  # What the host's heartbeat says.
FD_LENGTHS = (*range(9), 12, 16, 20, 24, 32, 48, 64)


def pdo_field(quantity: Quantity, entry: ObjectSettings, scale: float = 1, offset: float = 0) -> Field:
    """pdo_message() gives it its place."""
    return Field(quantity, 0, entry.width, entry.signed, scale=scale, offset=offset)


def pdo_message(can_id: int, fields: Sequence[Field], is_fd: bool) -> Message:
    """The message that results from mapping these fields, in this order."""
    placed, start_bit = [], 0
    for field in fields:
        placed.append(replace(field, start_bit=start_bit))
        start_bit += field.width
    length = next(length for length in FD_LENGTHS if 8 * length >= start_bit)
    return Message(can_id, bytes(length), tuple(placed), is_fd)


def tpdo_messages(
    node: int, fields: Sequence[Field], is_fd: bool, most_fields: int = 8
) -> tuple[Message, ...]:
    """Pack the fields, in this order, into as few of a node's TPDOs as it takes."""
    groups: list[list[Field]] = []
    for field in fields:
        is_full = groups and not is_fd and sum(each.width for each in groups[-1]) + field.width > 64
        if not groups or is_full or len(groups[-1]) >= most_fields:
            groups.append([])
        groups[-1].append(field)
    return tuple(pdo_message(TPDO_BASE + 0x100 * n + node, group, is_fd) for n, group in enumerate(groups))


def node_services(node: int) -> tuple[Service, ...]:
    owner = f"CANopen node {node}"
    return (
        NMT,
        Service(owner, Message(SDO_REQUEST_BASE + node, b"")),
        Service(owner, Message(SDO_REPLY_BASE + node, b""), is_incoming=True),
        Service(owner, Message(EMCY_BASE + node, b""), is_incoming=True),
        Service(
            owner,
            Message(HEARTBEAT_BASE + node, bytes(1)),
            is_incoming=True,
            rate_hz=1000 / HEARTBEAT_PERIOD_MS,
        ),
    )


def pdo_traffic(
    node: int, command: Sequence[Field], feedback: Sequence[Field], is_fd: bool, most_fields: int = 8
) -> Traffic:
    return Traffic(
        command=pdo_message(RPDO_BASE + node, command, is_fd),
        feedback=tpdo_messages(node, feedback, is_fd, most_fields),
        trigger=SYNC,
        services=node_services(node),
    )


def host_heartbeat(host_node: int) -> Message:
    return Message(HEARTBEAT_BASE + host_node, OPERATIONAL)


def guard_request(node: int) -> Message:
    """What feeds a node's life guarding. It answers with its state."""
    return Message(REMOTE_FRAME | HEARTBEAT_BASE + node, bytes(1))
