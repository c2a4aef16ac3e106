"""Damiao's motors in their MIT mode, whose settings are registers that CAN can reach."""

import math
import struct
from typing import Annotated, Self

from pydantic import Field as Key
from pydantic import PositiveFloat, model_validator

from hil_drivers.canbus.message import Field, Message, Service
from hil_drivers.canbus.settings import DrivePlan
from hil_drivers.dbc.conversation import CHECK_THE_BUS, Conversation, Readings
from hil_drivers.dbc.drive import read_disabled
from hil_drivers.dbc.protocol import Protocol, State
from hil_drivers.vendors.mit import DISABLE, ENABLE, MitPreset, StandardId
from hil_drivers.vendors.preset import model_among

CLEAR_ERROR = 0xFB
REGISTER_ID, READ, WRITE = 0x7FF, 0x33, 0x55
MASTER_ID, TIMEOUT, CONTROL_MODE, POSITION_RANGE, TORQUE_RANGE = 7, 9, 10, 21, 23
MIT_MODE = 1
TIMEOUT_STEP_S = 50e-6

# In N·m, as the motors are shipped.
TORQUE_RANGES = {
    "DM4310": 10, "DM4340": 28, "DM6006": 20, "DM8006": 40, "DM8009": 54,
    "DM10010": 200, "DM10010L": 200, "DMH3510": 1, "DMH6215": 10, "DMG6220": 10,
}  # fmt: skip


class DamiaoDrive(MitPreset):
    torque_ranges = TORQUE_RANGES
    node: Annotated[int, Key(ge=1, le=15)]  # A reply has four bits for it.
    model: Annotated[str, model_among(TORQUE_RANGES, "; for another, give torque_range instead")] | None = (
        None
    )
    torque_range: PositiveFloat | None = None
    feedback_id: StandardId = 0

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if self.model is None and self.torque_range is None:
            raise ValueError(f"add model, as one of {', '.join(TORQUE_RANGES)}, or torque_range")
        return self

    @property
    def reach(self) -> float:
        return self.torque_range or TORQUE_RANGES[self.model or ""]

    def traffic(self, is_fd: bool) -> Protocol:
        return Protocol(
            self.command(self.reach),
            (self.reply(self.feedback_id, self.reach, Field("status_word", 4, 4), node_bits=4),),
            services=(Service("Damiao's registers", Message(REGISTER_ID, bytes(8))),),
            # Its timeout may have run out between set-up and the loop's first cycle.
            enable=(self.special(CLEAR_ERROR), self.special(ENABLE)),
            disable=(self.special(DISABLE),),
            state=State(enabled=1),
        )

    def _register(self, talk: Conversation, number: int, kind: str, new: int | None = None) -> float:
        head = struct.pack("<HBB", self.node, READ if new is None else WRITE, number)
        answer = talk.ask(
            Message(REGISTER_ID, head + struct.pack("<I", new or 0)),
            lambda can_id, payload: payload[4:] if can_id != REGISTER_ID and payload[:-4] == head else None,
            f"{CHECK_THE_BUS}, and that its firmware is new enough for its registers to be read over CAN",
        )
        return float(struct.unpack(f"<{kind}", answer)[0])

    def examine(self, talk: Conversation, plan: DrivePlan, *, may_write: bool) -> Readings:
        talk.send(self.special(DISABLE))
        for key, number, kind, expected in (
            ("feedback_id", MASTER_ID, "I", self.feedback_id),
            ("position_range", POSITION_RANGE, "f", self.position_range),
            ("torque_range", TORQUE_RANGE, "f", self.reach),
        ):
            if not math.isclose(found := self._register(talk, number, kind), expected, rel_tol=1e-4):
                raise talk.refusal(
                    f"is set to a {key} of {found:g}, and the rig has {expected:g}; set {key} = {found:g}"
                )
        timeout_steps = max(round(plan.watchdog_s / TIMEOUT_STEP_S), 1)
        for name, number, value in (
            ("MIT mode", CONTROL_MODE, MIT_MODE),
            ("timeout", TIMEOUT, timeout_steps),
        ):
            if may_write:
                self._register(talk, number, "I", value)
            if self._register(talk, number, "I") != value and may_write:
                raise talk.refusal(
                    f"did not keep its {name}; set register {number} to {value} with its maker's tool"
                )
        return read_disabled(talk, plan)
