"""The rig file's keys for the line and its servos, and what is done before the loop starts."""

import struct
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated

import serial
from pydantic import Field

from hil_drivers.connection import Connection, Finding
from hil_drivers.errors import DeviceError
from hil_drivers.joints import Joints
from hil_drivers.links import DrivenJoint, DriveSettings, LinkPlan, LinkSettings
from hil_drivers.serial_line import HIGHEST_LOAD, SerialLine, inspect_line, open_port
from hil_drivers.settings import Scale
from serial_servos.cyclic import Line, Servo

BODY = struct.Struct("<4BHi")  # A frame without its checksum: see frame.pxd.
FRAME_BYTES = BODY.size + 4
REPLY_TIMEOUT_S = 1.0


class ServoDrive(DriveSettings):
    link_kind = "servo_line"
    node: Annotated[int, Field(ge=0, le=255)]
    position_scale: Scale  # For each count.
    torque_scale: Scale


class ServoLine(LinkSettings, SerialLine):
    def plan(self, name: str, joints: Mapping[str, DrivenJoint], rate_hz: float) -> "ServoPlan":
        return ServoPlan(name, self, joints, rate_hz)


class ServoPlan(LinkPlan):
    link: ServoLine

    @property
    def load(self) -> float:
        """The last reply ends one frame after the last command."""
        return (len(self.joints) + 1) * FRAME_BYTES * self.link.byte_s * self.rate_hz

    def check(self) -> None:
        if len({joint.drive.node for joint in self.joints.values()}) < len(self.joints):
            raise ValueError(f"links.{self.name}: two servos have the same node; give each its own")
        if self.load > HIGHEST_LOAD:
            raise ValueError(f"links.{self.name}: its servos need {self.load:.0%} of the line; raise baud")
        for name, (drive, position_limits, torque_limit) in self.joints.items():
            counts = [(limit - drive.position_offset) / drive.position_scale for limit in position_limits]
            if max(map(abs, [*counts, torque_limit / drive.torque_scale])) >= 2**31:
                raise ValueError(f"joints.{name}.drive: its limits do not fit in a frame; correct its scales")

    def connect(self, joints: Joints, *, timeout_s: float, watchdog_s: float) -> Connection:
        servos = [
            Servo(joints, name, each.drive, timeout_s, watchdog_s) for name, each in self.joints.items()
        ]
        return ServoConnection(self, Line(joints, self.name, servos, timeout_s, self.link.byte_s))


class ServoConnection(Connection):
    def __init__(self, plan: ServoPlan, line: Line) -> None:
        self.name, self.device, self._plan = plan.name, line, plan

    @contextmanager
    def opened(self) -> Iterator[int]:
        with open_port(self.name, self._plan.link) as port:
            for joint in self._plan.joints:
                if not (finding := self._ask(port, joint)).healthy:
                    raise DeviceError(f"{joint}: {finding.message}")
            yield port.fileno()

    def probe(self) -> list[Finding]:
        try:
            with open_port(self.name, self._plan.link) as port:
                servos = [self._ask(port, joint) for joint in self._plan.joints]
        except OSError as error:
            return [Finding(self.name, False, str(error))]
        return [*inspect_line(self.name, self._plan.link, self._plan.load), *servos]

    def _ask(self, port: serial.Serial, joint: str) -> Finding:
        """With a command that leaves the servo disabled."""
        drive = self._plan.joints[joint].drive
        port.timeout = REPLY_TIMEOUT_S
        port.reset_input_buffer()
        port.write(_sealed(BODY.pack(0xA5, drive.node, 0, 0, 0, 0)))
        reply = port.read(FRAME_BYTES)
        if reply != _sealed(reply[: BODY.size]) or reply[:2] != bytes([0x5A, drive.node]):
            return Finding(joint, False, f"node {drive.node} does not answer; check its power, node and baud")
        position = BODY.unpack_from(reply)[-1] * drive.position_scale + drive.position_offset
        return Finding(joint, True, f"position {position:.4f}")


def _sealed(body: bytes) -> bytes:
    return body + zlib.crc32(body).to_bytes(4, "little")
