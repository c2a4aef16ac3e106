"""Each target feeds frames to the CAN codec or bus and returns how many were accepted."""

from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from random import Random
from typing import get_args

import numpy as np

from fuzz.mutation import mutated
from hil_drivers.canbus.bus import CanBus
from hil_drivers.canbus.codec import pack, unpack
from hil_drivers.canbus.driver import CanLink, CanPlan
from hil_drivers.canbus.message import Field, Message, Quantity
from hil_drivers.canbus.port import ERROR_FRAME
from hil_drivers.canbus.transport import HEADER, socket_pair
from hil_drivers.joints import Joints
from hil_drivers.links import DRIVES, DrivenJoint
from hil_drivers.signals import Signals

VALUES = (0.0, 1.0, -1.5, 1e300, -1e300, 2.0**63, 2.0**64, float("inf"), float("nan"))
DBC = """VERSION ""
BO_ 256 Command: 8 Host
 SG_ torque : 51|12@0+ (0.01,-20) [-20|20] "" Drive
BO_ 16 Reply: 8 Drive
 SG_ node : 0|8@1+ (1,0) [0|255] "" Host
 SG_ position : 8|32@1- (1,0) [0|0] "" Host
 SG_ status : 40|24@1+ (1,0) [0|0] "" Host
SIG_VALTYPE_ 16 position : 1;
"""


def random_field(quantity: Quantity, length: int, random: Random) -> Field:
    width = random.choice((1, 8, 12, 32, 63, 64, random.randint(0, 66)))
    is_signed, is_big_endian = random.random() < 0.5, random.random() < 0.5
    is_float = width in (32, 64) and random.random() < 0.5
    scale, offset = random.choice((1.0, -0.001, 1e30)), random.choice((0.0, -7.0))
    start = random.randint(-1, 8 * length)
    field = Field(quantity, start, max(width, 1), is_signed, is_big_endian, is_float, scale, offset)
    return (
        replace(field, start_bit=random.randint(-1, 30), in_identifier=True)
        if random.random() < 0.2
        else field
    )


def can_codec(random: Random) -> int:
    length = random.choice((0, 1, 8, 8, 9, 64, 65))
    quantities = random.sample(get_args(Quantity), random.randint(0, 3))
    fields = tuple(random_field(quantity, length, random) for quantity in quantities)
    selector = random.randbytes(random.choice((0, 0, 0, 1, length + 1)))
    message = Message(7, random.randbytes(length), fields, random.random() < 0.7, selector)
    message = replace(message, shortest=random.choice((None, 0, 1, 70)), free_id_bits=random.getrandbits(32))
    try:
        payload = pack(message, {quantity: random.choice(VALUES) for quantity in quantities})
    except ValueError:
        return 0
    return sum(unpack(message, 7, mutated(payload, random)) is not None for _ in range(10))


@cache
def every_kind_of_drive(is_fd: bool) -> CanPlan:
    Path("drive.dbc").write_text(DBC, encoding="utf-8")
    scales = {"position_scale": 1e-4, "torque_scale": 0.01}
    drives = [
        {"profile": "cia408-force", **scales},
        {"profile": "cia408-spool", "spool_per_torque": 0.01, "full_spool_speed": 5, **scales},
        {"profile": "cia402-torque", "encoder_period": 7, **scales},
        {
            "profile": "dbc",
            "dbc": "drive.dbc",
            "command": "Command",
            "feedback": "Reply",
            "signals": {
                "setpoint": "torque",
                "position": "position",
                "status_word": "status",
                "node": "node",
            },
            "enable_frame": "FF" * 7 + "FC",
            "disable_frame": "FF" * 7 + "FD",
            "fault_bits": 4,
            "watchdog_s": 0.05,
        },
        {"profile": "odrive", "torque_constant": 0.05},
        {"profile": "cubemars", "model": "AK80-9", "watchdog_s": 0.05},
        {"profile": "damiao", "model": "DM4310", "feedback_id": 0x17},
        {"profile": "robstride", "model": "RS02"},
        *[{"profile": "moteus"}] * is_fd,
    ]
    joints = {
        f"joint{node}": DrivenJoint(DRIVES[drive["profile"]](link="bus", node=node, **drive), (-1, 1), 1)
        for node, drive in enumerate(drives, 1)
    }
    return CanLink(data_bitrate=5_000_000 if is_fd else None).plan("bus", joints, 100)


def random_payload(message: Message, random: Random) -> bytes:
    """Random but for the bits by which the message is known."""
    masks = message.selector.ljust(len(message.template), b"\0")
    return bytes(
        byte & mask | random.getrandbits(8) & ~mask
        for byte, mask in zip(message.template, masks, strict=True)
    )


def random_frame(plan: CanPlan, random: Random) -> bytes:
    message, node = random.choice(plan.incoming), random.randint(1, 4)
    can_id, data = random.choice(
        [
            *[
                (
                    message.can_id ^ random.getrandbits(32) & message.free_id_bits,
                    random_payload(message, random),
                )
            ]
            * 4,
            (0x080 + node, random.randbytes(8)),
            (0x700 + node, random.randbytes(1)),
            (ERROR_FRAME | random.getrandbits(9), random.randbytes(8)),
            (random.getrandbits(32), random.randbytes(random.randint(0, 64))),
        ]
    )
    frame = HEADER.pack(can_id, len(data), 0) + data.ljust(
        64 if len(data) > 8 else random.choice((8, 64)), b"\0"
    )
    return mutated(frame, random) or b"\0"


def can_bus(random: Random) -> int:
    plan = every_kind_of_drive(random.random() < 0.5)
    signals = Signals()
    joints = Joints(signals, list(plan.drives), [False] * len(plan.drives))
    drives = [drive.driver(joints, plan.drive_plan(name, 0.04, 0.05)) for name, drive in plan.drives.items()]
    bus, n_accepted = CanBus(signals, plan, drives, 0.04), 0
    near, far = socket_pair()
    with near, far:
        far.setblocking(False)
        bus.attach(near.fileno(), 0.0)
        for cycle in range(20):
            with suppress(BlockingIOError):
                for _ in range(random.choice((0, 3, 8, 8, 200))):
                    far.send(random_frame(plan, random))
            signals.view("drive_enable")[:] = random.random() < 0.8
            signals.view("torque_applied")[:] = random.choice(VALUES)
            before = signals.view("sampled_at_s").copy()
            bus.poll(0.01 * cycle)
            n_accepted += int(np.sum(signals.view("sampled_at_s") != before))
            assert np.isfinite(signals.view("position_measured")).all()
    return n_accepted


TARGETS = (can_codec, can_bus)
