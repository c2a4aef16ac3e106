"""mjbots' moteus: its registers over CAN FD in the loop, and its diagnostic console for set-up."""

import math
import time
from dataclasses import replace
from typing import Annotated, ClassVar, Literal

from pydantic import Field as Key

from hil_drivers.canbus.drive import CanDriver
from hil_drivers.canbus.message import EXTENDED_ID, Field, Message
from hil_drivers.canbus.settings import DrivePlan
from hil_drivers.canbus.transport import REPLY_TIMEOUT_S
from hil_drivers.dbc.conversation import CHECK_THE_BUS, Conversation, Readings
from hil_drivers.dbc.drive import protocol_of, read_disabled
from hil_drivers.dbc.protocol import Protocol, State, with_constants
from hil_drivers.joints import Joints
from hil_drivers.vendors.preset import Preset, float_at

WANTS_REPLY = 0x8000
STOPPED, POSITION_MODE = 0, 10
TIMEOUT_MODES = {"stopped": 0, "hold": 10, "damp": 12, "brake": 15}
FD_LENGTHS, PADDING = (8, 12, 16, 20, 24, 32, 48, 64), b"\x50"
CONSOLE_WRITE, CONSOLE_DATA, CONSOLE_POLL, CONSOLE_CHANNEL = 0x40, 0x41, 0x42, 1
CHECK_THE_SERVO = f"{CHECK_THE_BUS}, that data_bitrate is 5,000,000, and that its firmware has register 0x2b"

# Each subframe is its kind, with the type and number of its values, then its first register, then the values.
TORQUE_ALONE = bytes.fromhex(
    "01 00 0a"  # Position mode,
    "01 20 80"  # about no position,
    "0d 22 00000000"  # with this torque fed forward,
    "02 23 00 00"  # no share of kp and kd,
    "05 27 0000"  # this timeout,
    "01 2b 00"  # and no integral.
)
TORQUE_AT, TIMEOUT_MS = 8, Field("control_word", 8 * 18, 16, signed=True, scale=0.001)
STOP = bytes.fromhex("01 00 00")
QUERY = bytes.fromhex("11 00  1d 01  1d 03  11 0f")  # Mode, position, torque and fault code.
REPLY = bytes.fromhex("21 00 00  2d 01 00000000  2d 03 00000000  21 0f 00")
REPLY_HEADS = bytes.fromhex("ff ff 00  ff ff 00000000  ff ff 00000000  ff ff 00")


def _padded(payload: bytes) -> bytes:
    return (
        payload
        if len(payload) <= 8
        else payload.ljust(min(n for n in FD_LENGTHS if n >= len(payload)), PADDING)
    )


class MoteusDrive(Preset):
    usual_link_keys: ClassVar = {"data_bitrate": 5_000_000}
    node: Annotated[int, Key(ge=1, le=126)]
    on_timeout: Literal["stopped", "brake", "damp", "hold"] = "stopped"

    def _to_servo(self, payload: bytes, *fields: Field) -> Message:
        return Message(EXTENDED_ID | WANTS_REPLY | self.node, _padded(payload), fields, is_fd=True)

    def traffic(self, is_fd: bool) -> Protocol:
        readings = (
            Field("status_word", 8 * 2, 8),
            self.in_joint_units(float_at("position", 5, math.tau)),
            self.in_joint_units(float_at("torque", 11)),
            Field("error_code", 8 * 17, 8),
        )
        reply = Message(
            self.node << 8 | (EXTENDED_ID if self.node << 8 > 0x7FF else 0),
            _padded(REPLY),
            readings,
            is_fd=True,
            selector=REPLY_HEADS,
            free_id_bits=EXTENDED_ID,
            shortest=len(REPLY),
        )
        return Protocol(
            self._to_servo(TORQUE_ALONE + QUERY, self.in_joint_units(float_at("setpoint", TORQUE_AT))),
            (reply,),
            enable=(),  # Every command does.
            disable=(self._to_servo(STOP + QUERY),),
            state=State(
                enabled=POSITION_MODE, error_is_fault=False
            ),  # A code may only name a limit in force.
        )

    def driver(self, joints: Joints, plan: DrivePlan) -> CanDriver:
        """Every command carries its own timeout, so no setting of the servo can turn that off."""
        command = with_constants(plan.traffic.command, [(TIMEOUT_MS, max(plan.watchdog_s, 0.001))])
        return super().driver(joints, replace(plan, traffic=replace(protocol_of(plan), command=command)))

    def _poll(self, talk: Conversation) -> bytes:
        def parse(can_id: int, payload: bytes) -> bytes | None:
            is_text = payload[:2] == bytes([CONSOLE_DATA, CONSOLE_CHANNEL]) and len(payload) > 2
            return (
                payload[3 : 3 + payload[2]] if can_id & ~EXTENDED_ID == self.node << 8 and is_text else None
            )

        return talk.ask(self._to_servo(bytes([CONSOLE_POLL, CONSOLE_CHANNEL, 48])), parse, CHECK_THE_SERVO)

    def _type(self, talk: Conversation, line: str) -> None:
        text = f"{line}\n".encode()
        message = self._to_servo(bytes([CONSOLE_WRITE, CONSOLE_CHANNEL, len(text)]) + text)
        talk.send(replace(message, can_id=message.can_id & ~WANTS_REPLY))

    def _console(self, talk: Conversation, line: str) -> str:
        """The line that answers this one."""
        self._type(talk, line)
        answer, give_up_s = b"", time.monotonic() + REPLY_TIMEOUT_S
        while b"\n" not in answer.lstrip() and time.monotonic() < give_up_s:
            answer += self._poll(talk)
        return answer.decode(errors="replace").strip()

    def _quieten(self, talk: Conversation) -> None:
        """A tool may have left it streaming telemetry, or half a line."""
        self._type(talk, "\ntel stop")
        heard, give_up_s = b"", time.monotonic() + REPLY_TIMEOUT_S
        while (
            (more := self._poll(talk)) or not heard.rstrip().endswith(b"OK")
        ) and time.monotonic() < give_up_s:
            heard = heard[-8:] + more

    def _setting(self, talk: Conversation, name: str) -> float:
        answer = self._console(talk, f"conf get {name}")
        try:
            return float(answer)
        except ValueError:
            raise talk.refusal(f"answers {answer!r:.60} when asked for {name}; update its firmware") from None

    def examine(self, talk: Conversation, plan: DrivePlan, *, may_write: bool) -> Readings:
        readings = read_disabled(talk, plan, CHECK_THE_SERVO)
        if not math.isfinite(readings["position"]):
            raise talk.refusal("has no position; calibrate it with moteus_tool")
        self._quieten(talk)
        low, high = sorted(
            (each - self.position_offset) * self.gear_ratio / math.tau for each in plan.position_limits
        )
        own_low, own_high = (self._setting(talk, f"servopos.position_{end}") for end in ("min", "max"))
        if low < own_low - 1e-3 or high > own_high + 1e-3:  # False for NaN, which is no bound.
            raise talk.refusal(
                f"gives no torque outside {own_low:g} to {own_high:g} turns, and position_limits needs {low:.3f} to "
                f"{high:.3f}; widen servopos.position_min and servopos.position_max, or narrow the limits"
            )
        mode = TIMEOUT_MODES[self.on_timeout]
        if self._setting(talk, "servo.timeout_mode") != mode and may_write:
            self._console(talk, f"conf set servo.timeout_mode {mode}")
            if self._setting(talk, "servo.timeout_mode") != mode:
                raise talk.refusal(f"did not keep servo.timeout_mode = {mode}; update its firmware")
        return readings
