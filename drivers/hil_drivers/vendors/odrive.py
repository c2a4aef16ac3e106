"""ODrive's CANSimple, as far as the firmware 0.5 and 0.6 have it in common."""

import math
import struct
import time
from dataclasses import replace
from typing import Annotated

from pydantic import Field as Key
from pydantic import PositiveFloat

from hil_drivers.canbus.codec import unpack
from hil_drivers.canbus.message import REMOTE_FRAME, Field, Message, Service
from hil_drivers.canbus.settings import DrivePlan
from hil_drivers.dbc.conversation import CHECK_THE_BUS, Conversation, Readings
from hil_drivers.dbc.drive import read_disabled
from hil_drivers.dbc.protocol import Protocol, State
from hil_drivers.vendors.preset import Preset, float_at

# An identifier's low five bits.
HEARTBEAT, GET_ERROR, SET_STATE, GET_ESTIMATES, GET_COUNT = 0x01, 0x03, 0x07, 0x09, 0x0A
SET_MODE, SET_TORQUE, GET_CURRENT, CLEAR_ERRORS = 0x0B, 0x0E, 0x14, 0x18
IDLE, CLOSED_LOOP = 1, 8
TORQUE_CONTROL, PASSTHROUGH = 1, 1
WATCHDOG_EXPIRED = 0x800 | 0x100_0000  # In a heartbeat's error word: the bit of 0.5, and that of 0.6.
BROADCAST_S = 0.01  # How often it sends its position unasked, as it is shipped.
# Over twice in the guard's mismatch timeout. In every cycle, a bus would take only two.
CURRENT_EVERY_S = 0.02
WATCHDOG_TRIES = 3  # A host that is late to clear the error leaves the watchdog too little time.
COUNT_TIMEOUT_S = 0.1  # The firmware 0.6 never answers that request.


class OdriveDrive(Preset):
    node: Annotated[int, Key(ge=0, le=62)]
    torque_constant: PositiveFloat | None = None  # In N·m/A.
    watchdog_s: Annotated[float, Key(gt=0, le=5)] | None = None  # If it is not set to the guard's.
    heartbeat_s: Annotated[float, Key(ge=0.001, le=0.5)] = 0.1

    @property
    def measures_torque(self) -> bool:
        return self.torque_constant is not None

    def _message(self, command: int, payload: bytes = bytes(8), *fields: Field) -> Message:
        return Message(self.node << 5 | command, payload, fields)

    def _request(self, reply: Message) -> Message:
        return Message(reply.can_id | REMOTE_FRAME, b"", period_s=reply.period_s)

    @property
    def _heartbeat(self) -> Message:
        message = self._message(HEARTBEAT, bytes(8), Field("status_word", 32, 8))
        return replace(message, period_s=self.heartbeat_s, is_requested=False)

    @property
    def _errors(self) -> Message:
        """It tells of an error in the next cycle, where the heartbeat would take fifty."""
        return self._message(GET_ERROR, bytes(8), Field("error_code", 0, 64))

    def traffic(self, is_fd: bool) -> Protocol:
        command = self._message(SET_TORQUE, bytes(4), self.in_joint_units(float_at("setpoint", 0)))
        position = self._message(
            GET_ESTIMATES, bytes(8), self.in_joint_units(float_at("position", 0, math.tau))
        )
        asked = [replace(position, unasked_period_s=BROADCAST_S), self._errors]
        if self.torque_constant:
            torque = self.in_joint_units(float_at("torque", 4, self.torque_constant))
            asked.append(replace(self._message(GET_CURRENT, bytes(8), torque), period_s=CURRENT_EVERY_S))
        return Protocol(
            command,
            (*asked, self._heartbeat),
            requests=(*map(self._request, asked), None),
            services=(Service(f"ODrive node {self.node}", self._message(GET_COUNT), is_incoming=True),),
            enable=(
                self._message(CLEAR_ERRORS, bytes(1)),  # Its watchdog also runs out while it is idle.
                self._message(SET_MODE, struct.pack("<II", TORQUE_CONTROL, PASSTHROUGH)),
                command,  # It keeps the last one that it got, however old.
                self._message(SET_STATE, struct.pack("<I", CLOSED_LOOP)),
            ),
            disable=(self._message(SET_STATE, struct.pack("<I", IDLE)),),
            state=State(enabled=CLOSED_LOOP, disabled=IDLE),
        )

    def examine(self, talk: Conversation, plan: DrivePlan, *, may_write: bool) -> Readings:
        readings = read_disabled(talk, plan, f"{CHECK_THE_BUS}, and heartbeat_s")
        if not math.isfinite(readings["position"]):
            raise talk.refusal("has no position; calibrate its encoder, and give it its reference")
        if readings["position"] == self.position_offset and self._has_counted(talk):
            raise talk.refusal(
                "reports position 0 though its encoder is elsewhere, as firmware 0.5.6 does from power-up until "
                "its first closed loop; enter closed-loop control once with odrivetool, or at start-up"
            )
        watchdog_s = self.watchdog_s or plan.watchdog_s
        if not any(self._watchdog_runs_out(talk, watchdog_s, may_write) for _ in range(WATCHDOG_TRIES)):
            raise talk.refusal(
                "would not stop in time if the host died; in its axis' config, set enable_watchdog = True and "
                f"watchdog_timeout = {watchdog_s:g}, and save the configuration"
            )
        return readings

    def _has_counted(self, talk: Conversation) -> bool:
        reply = self._message(GET_COUNT)
        talk.send(self._request(reply))
        return any(
            next((data[:4] for can_id, data in talk.frames(COUNT_TIMEOUT_S) if can_id == reply.can_id), b"")
        )

    def _watchdog_runs_out(self, talk: Conversation, watchdog_s: float, may_write: bool) -> bool:
        """Neither firmware has its settings at a fixed place on CAN. So the host falls silent, and watches."""
        errors, heartbeat = self._errors, replace(self._heartbeat, fields=(Field("error_code", 0, 32),))
        talk.forget()
        talk.send(*[self._message(CLEAR_ERRORS, bytes(1))] * may_write, self._request(errors))
        talk.read([errors])  # The heartbeats after this are of the time after that.
        began_s, n_needed = time.monotonic(), math.floor(watchdog_s / self.heartbeat_s) + 1
        for frame in talk.frames(2 * (n_needed + 1) * self.heartbeat_s + 1):
            if beat := unpack(heartbeat, *frame):
                n_needed -= 1
                if int(beat["error_code"]) & WATCHDOG_EXPIRED:
                    return True
                if n_needed <= 0 and time.monotonic() - began_s > watchdog_s + self.heartbeat_s / 4:
                    break
        return False
