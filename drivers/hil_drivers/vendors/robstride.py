"""RobStride's motors in their private protocol, which carries data inside 29-bit identifiers."""

import math
import struct
from dataclasses import replace
from typing import Annotated

from pydantic import Field as Key

from hil_drivers.canbus.message import EXTENDED_ID, Field, Message, Service
from hil_drivers.canbus.settings import DrivePlan
from hil_drivers.dbc.conversation import CHECK_THE_BUS, Conversation, Readings
from hil_drivers.dbc.drive import read_disabled
from hil_drivers.dbc.protocol import Protocol, State
from hil_drivers.vendors.preset import Preset, model_among, spanning

# The kinds of frame, in an identifier's top five bits.
OPERATE, FEEDBACK, ENABLE, STOP, READ, WRITE = 1, 2, 3, 4, 17, 18
HOST = 0xFD
RUN_MODE, CAN_TIMEOUT = 0x7005, 0x7028
OPERATION_MODE = 0
RESET_STATE, MOTOR_STATE = 0, 2
TIMEOUT_STEPS_PER_S = 20_000
POSITION_RANGE = 4 * math.pi
# Position and velocity in the middle of their ranges, and no gain on either: only the torque counts.
TORQUE_ALONE = bytes.fromhex("7fff 7fff 0000 0000")
CHECK_THE_MOTOR = f"{CHECK_THE_BUS}, and that it is set to its private protocol"

# In N·m, from each model's manual.
TORQUE_RANGES = {
    "RS00": 14,
    "RS01": 17,
    "RS02": 17,
    "RS03": 60,
    "RS04": 120,
    "RS05": 5.5,
    "RS06": 36,
    "EL05": 6,
}


class RobStrideDrive(Preset):
    torque_ranges = TORQUE_RANGES
    node: Annotated[int, Key(ge=1, le=127)]
    model: Annotated[str, model_among(TORQUE_RANGES)]

    def _to_motor(self, kind: int, payload: bytes = b"") -> Message:
        return Message(EXTENDED_ID | kind << 24 | HOST << 8 | self.node, payload.ljust(8, b"\0"))

    def _from_motor(self, kind: int) -> Message:
        """Its third byte holds flags, and its lowest whichever host the motor last heard from."""
        return Message(EXTENDED_ID | kind << 24 | self.node << 8, bytes(8), free_id_bits=0xFF_00FF)

    def traffic(self, is_fd: bool) -> Protocol:
        torque = self.in_joint_units(spanning("torque", 32, 16, TORQUE_RANGES[self.model]))
        setpoint = replace(torque, quantity="setpoint", start_bit=8, big_endian=False, in_identifier=True)
        readings = (
            self.in_joint_units(spanning("position", 0, 16, POSITION_RANGE)),
            torque,
            Field("error_code", 16, 6, in_identifier=True),
            Field("status_word", 22, 2, in_identifier=True),
        )
        return Protocol(
            Message(
                EXTENDED_ID | OPERATE << 24 | self.node, TORQUE_ALONE, (setpoint,), free_id_bits=0xFF_FF00
            ),
            (replace(self._from_motor(FEEDBACK), fields=readings),),
            services=(Service(f"RobStride node {self.node}", self._from_motor(READ), is_incoming=True),),
            enable=(self._to_motor(STOP, b"\1"), self._to_motor(ENABLE)),  # The first clears its faults.
            disable=(self._to_motor(STOP),),
            state=State(enabled=MOTOR_STATE, disabled=RESET_STATE),
        )

    def _read(self, talk: Conversation, index: int, kind: str) -> int:
        head, reply = struct.pack("<H2x", index), self._from_motor(READ)

        def parse(can_id: int, payload: bytes) -> tuple[int, bytes] | None:
            is_reply = can_id & ~reply.free_id_bits == reply.can_id and len(payload) == 8
            return (can_id >> 16 & 0xFF, payload[4:]) if is_reply and payload[:2] == head[:2] else None

        has_failed, value = talk.ask(self._to_motor(READ, head), parse, CHECK_THE_MOTOR)
        if has_failed:
            raise talk.refusal(f"has no parameter {index:#x}; update its firmware")
        return int(struct.unpack_from(f"<{kind}", value)[0])

    def examine(self, talk: Conversation, plan: DrivePlan, *, may_write: bool) -> Readings:
        readings = read_disabled(talk, plan, CHECK_THE_MOTOR)  # Its mode must not change while it runs.
        for name, index, kind, value in (
            ("operation mode", RUN_MODE, "B", OPERATION_MODE),
            ("timeout", CAN_TIMEOUT, "I", max(round(plan.watchdog_s * TIMEOUT_STEPS_PER_S), 1)),
        ):
            if may_write:
                write = self._to_motor(WRITE, struct.pack("<H2xI", index, value))
                talk.send(write)
                talk.read(plan.traffic.feedback, CHECK_THE_MOTOR)
            if self._read(talk, index, kind) != value and may_write:
                raise talk.refusal(f"did not keep its {name} in parameter {index:#x}; update its firmware")
        return readings
