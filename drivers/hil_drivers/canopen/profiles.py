"""CANopen device profiles: their objects, their state machines and the PDOs that we ask for."""

from dataclasses import dataclass, replace

from hil_drivers.canbus.message import Field, Message, Quantity, Service, Traffic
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
from hil_drivers.canopen.settings import CanopenSettings, IntegerType, ObjectSettings

SYNC = Service("CANopen's SYNC", Message(SYNC_ID, b""))
NMT = Service("CANopen's NMT", Message(NMT_ID, b""))
# The PDOs show silence far sooner, so the heartbeat can be slow and cost the bus little.
HEARTBEAT_PERIOD_MS = 250
FULL_SPOOL = 16384  # Beyond this, some valves go into float.
FD_LENGTHS = (*range(9), 12, 16, 20, 24, 32, 48, 64)


@dataclass(frozen=True)
class Step:
    """While status & mask == state, send control_word."""

    mask: int
    state: int
    control_word: int


@dataclass(frozen=True)
class Profile:
    device_type: int
    objects: dict[Quantity, ObjectSettings]
    modes: dict[int, int]  # 8-bit objects to write, and their values.
    mode_displays: dict[int, int]  # Where the drive shows each of those to be in effect.
    steps: tuple[Step, ...]  # Up to the last one, in which the drive follows commands.
    disable_word: int
    reset_words: tuple[int, ...]


def _at(address: str, kind: IntegerType) -> ObjectSettings:
    return ObjectSettings(object=address, type=kind)


_WORDS: dict[Quantity, ObjectSettings] = {
    "control_word": _at("0x6040", "u16"),
    "status_word": _at("0x6041", "u16"),
}
_FORCE = Profile(
    device_type=408,
    objects={
        **_WORDS,
        "setpoint": _at("0x6580:1", "i32"),
        "torque": _at("0x6581:1", "i32"),
        "position": _at("0x6601:1", "i32"),
    },
    modes={0x6042: 1, 0x6043: 8},
    mode_displays={0x6042: 0x6042, 0x6043: 0x6043},
    steps=(
        Step(mask=0xF, state=0x8, control_word=0x1),  # Init.
        Step(mask=0xF, state=0x9, control_word=0x3),  # Disabled.
        Step(mask=0xF, state=0xB, control_word=0x7),  # Hold.
        Step(mask=0xF, state=0xF, control_word=0x7),  # Active.
    ),
    disable_word=0x1,
    reset_words=(0x1, 0x9, 0x1),
)
PROFILES = {
    "cia408-force": _FORCE,
    "cia408-spool": replace(
        _FORCE, objects={**_FORCE.objects, "setpoint": _at("0x6300:1", "i16")}, modes={0x6042: 1, 0x6043: 2}
    ),
    "cia402-torque": Profile(
        device_type=402,
        objects={
            **_WORDS,
            "setpoint": _at("0x6071", "i16"),
            "torque": _at("0x6077", "i16"),
            "position": _at("0x6064", "i32"),
        },
        modes={0x6060: 10},
        mode_displays={0x6060: 0x6061},
        steps=(
            Step(mask=0x4F, state=0x40, control_word=0x6),  # Switch on disabled.
            Step(mask=0x6F, state=0x21, control_word=0x7),  # Ready to switch on.
            Step(mask=0x6F, state=0x23, control_word=0xF),  # Switched on.
            Step(mask=0x6F, state=0x27, control_word=0xF),  # Operation enabled.
        ),
        disable_word=0x2,  # Quick stop: the drive brakes by itself before it lets go.
        reset_words=(0x0, 0x80, 0x0),
    ),
}


def objects_of(drive: CanopenSettings) -> dict[Quantity, ObjectSettings]:
    return PROFILES[drive.profile].objects | drive.objects


def pdo_message(drive: CanopenSettings, can_id: int, quantities: list[Quantity], is_fd: bool) -> Message:
    """The message that results from mapping these quantities, in this order."""
    objects = objects_of(drive)
    fields, start_bit = [], 0
    for quantity in quantities:
        field = Field(quantity, start_bit, width=objects[quantity].width, signed=objects[quantity].signed)
        if quantity == "position":
            field = replace(field, scale=drive.position_scale, offset=drive.position_offset)
        elif quantity == "setpoint" and drive.takes_spool:
            if field.raw_range[0] > -FULL_SPOOL:
                raise ValueError(
                    f"objects.setpoint: a spool takes ±{FULL_SPOOL}, so its type must be i16 or i32"
                )
            direction = 1 if drive.torque_scale > 0 else -1
            field = replace(field, scale=direction / FULL_SPOOL, limits=(-FULL_SPOOL, FULL_SPOOL))
        elif quantity in ("setpoint", "torque"):
            field = replace(field, scale=drive.torque_scale)
        fields.append(field)
        start_bit += field.width
    length = next(length for length in FD_LENGTHS if 8 * length >= start_bit)
    return Message(can_id, bytes(length), tuple(fields), is_fd)


def _services(node: int) -> tuple[Service, ...]:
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


def pdo_traffic(drive: CanopenSettings, is_fd: bool) -> Traffic:
    """Pack what a cycle needs into as few PDOs as it takes."""
    objects = objects_of(drive)
    groups: list[list[Quantity]] = [["position", "torque"] if drive.measures_torque else ["position"]]
    if is_fd or sum(objects[quantity].width for quantity in groups[0]) + objects["status_word"].width <= 64:
        groups[0].append("status_word")
    else:
        groups.append(["status_word"])
    return Traffic(
        command=pdo_message(drive, RPDO_BASE + drive.node, ["control_word", "setpoint"], is_fd),
        feedback=tuple(
            pdo_message(drive, TPDO_BASE + 0x100 * number + drive.node, group, is_fd)
            for number, group in enumerate(groups)
        ),
        trigger=SYNC,
        services=_services(drive.node),
    )
