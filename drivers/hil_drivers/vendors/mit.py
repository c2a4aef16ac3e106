"""The frame of the MIT Mini Cheetah's motors, which CubeMars and Damiao took up."""

import math
from dataclasses import replace
from typing import Annotated, ClassVar

from pydantic import Field as Key
from pydantic import PositiveFloat

from hil_drivers.canbus.codec import unpack
from hil_drivers.canbus.message import Field, Message
from hil_drivers.canbus.settings import DrivePlan
from hil_drivers.dbc.conversation import Conversation, Readings
from hil_drivers.dbc.drive import protocol_of, read_disabled
from hil_drivers.dbc.protocol import Protocol, State, selecting
from hil_drivers.links import DriveGuess
from hil_drivers.vendors.preset import Preset, model_among, spanning

ENABLE, DISABLE = 0xFC, 0xFD
# Position and velocity in the middle of their ranges, and no gain on either: only the torque counts.
TORQUE_ALONE = bytes.fromhex("7fff 7ff 000 000 000".replace(" ", ""))
SHORTEST_REPLY = 6
FIRST_TORQUE_RANGE = 18  # In N·m, of the Mini Cheetah's first firmware.
# Of the torque's range. A motor that is on follows this clearly, whatever the noise and bias of its current.
TELLING_SHARE = 0.05
CHECK_THE_MOTOR = (
    "check its power, node number, feedback_id, bit rate and termination, and that it is in MIT mode"
)

# In N·m, for the drivers AK 1.0 and 2.0. Every model's position reaches 12.5 rad.
AK_TORQUE_RANGES = {
    "AK10-9": 65, "AK40-10": 5, "AK45-10": 8, "AK45-36": 34, "AK60-6": 15,
    "AK70-10": 25, "AK80-6": 12, "AK80-8": 32, "AK80-9": 18, "AK80-64": 144,
}  # fmt: skip

StandardId = Annotated[int, Key(ge=0, le=0x7FE)]


class MitPreset(Preset):
    position_range: PositiveFloat = 12.5

    def special(self, code: int) -> Message:
        return Message(self.node, b"\xff" * 7 + bytes([code]))

    def command(self, torque_range: float) -> Message:
        return Message(
            self.node, TORQUE_ALONE, (self.in_joint_units(spanning("setpoint", 52, 12, torque_range)),)
        )

    def reply(self, can_id: int, torque_range: float, *others: Field, node_bits: int = 8) -> Message:
        readings = (
            spanning("position", 8, 16, self.position_range),
            spanning("torque", 36, 12, torque_range),
        )
        fields = (*map(self.in_joint_units, readings), *others)
        message = Message(can_id, bytes(8), fields, shortest=SHORTEST_REPLY)
        return selecting(message, Field("status_word", 0, node_bits), self.node)


class MuteMotor(MitPreset):
    """Its replies do not say whether it is enabled, and its timeout cannot be reached over CAN."""

    node: Annotated[int, Key(ge=1, le=126)]
    feedback_id: StandardId | None = None
    watchdog_s: PositiveFloat
    usual_keys: ClassVar = {"watchdog_s": 0.05}

    def protocol(self, torque_range: float, *others: Field) -> Protocol:
        command, enable, disable = self.command(torque_range), self.special(ENABLE), self.special(DISABLE)
        reply = self.reply(self.feedback_id or 0, torque_range, *others)
        if self.feedback_id in (None, self.node):
            # It may answer under its own identifier. The first byte tells that from what the host sends.
            command, enable, disable = (
                replace(each, selector=b"\xff") for each in (command, enable, disable)
            )
            reply = replace(reply, free_id_bits=self.node)
        return Protocol(
            command,
            (reply,),
            enable=(enable,),
            # Older firmware keeps its last command, and obeys it at once when it is enabled again. It also
            # prints its menu, inside the control interrupt, at every disabling frame.
            disable=(command, disable),
            idles_on_command=True,
            state=State(telling_torque=TELLING_SHARE * torque_range * abs(self.gear_ratio)),
        )

    def examine(self, talk: Conversation, plan: DrivePlan, *, may_write: bool) -> Readings:
        return read_disabled(talk, plan, CHECK_THE_MOTOR)


class MiniCheetahDrive(MuteMotor):
    torque_range: PositiveFloat | None = None

    @classmethod
    def guess(cls, position_limits: tuple[float, float], torque_limit: float, is_slide: bool) -> DriveGuess:
        guess = super().guess(position_limits, torque_limit, is_slide)
        needed = math.ceil(torque_limit / float(guess.keys["gear_ratio"]))
        return guess._replace(keys={**guess.keys, "torque_range": max(needed, FIRST_TORQUE_RANGE)})

    def traffic(self, is_fd: bool) -> Protocol:
        return self.protocol(self.torque_range or FIRST_TORQUE_RANGE)

    def examine(self, talk: Conversation, plan: DrivePlan, *, may_write: bool) -> Readings:
        protocol = protocol_of(plan)
        length = talk.ask(
            protocol.command,
            lambda can_id, payload: len(payload) if unpack(protocol.feedback[0], can_id, payload) else None,
            CHECK_THE_MOTOR,
        )
        if length > SHORTEST_REPLY and self.torque_range is None:
            raise talk.refusal(
                f"answers with {length} bytes, so it is not the first firmware, whose torques reach 18 N·m; set "
                "torque_range to its current limit times its torque constant and gear ratio"
            )
        return super().examine(talk, plan, may_write=may_write)


class CubeMarsDrive(MuteMotor):
    torque_ranges = AK_TORQUE_RANGES
    model: Annotated[str, model_among(AK_TORQUE_RANGES, "; the drivers AK 3.0 have another protocol")]
    torque_range: PositiveFloat | None = None

    def traffic(self, is_fd: bool) -> Protocol:
        return self.protocol(self.torque_range or AK_TORQUE_RANGES[self.model], Field("error_code", 56, 8))
