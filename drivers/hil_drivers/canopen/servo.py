"""CiA 402: servo drives that take a torque or a position in every cycle."""

import socket
from dataclasses import replace
from typing import ClassVar, NamedTuple, Self, cast

from pydantic import model_validator

from hil_drivers.canbus.drive import CanDriver
from hil_drivers.canbus.message import Message, Traffic
from hil_drivers.canbus.settings import DrivePlan
from hil_drivers.canopen import cia402, commissioning, homing, scales, servo_setup
from hil_drivers.canopen import cia402_words as words
from hil_drivers.canopen.driver import CanopenDrive
from hil_drivers.canopen.eds import read_eds
from hil_drivers.canopen.node import Node, Refusal
from hil_drivers.canopen.objects import MAPPING_OFFSET, ON_SYNC, TPDO_PARAMETERS
from hil_drivers.canopen.scales import Scales
from hil_drivers.canopen.servo_loop import ServoDriver
from hil_drivers.canopen.servo_settings import ServoSettings
from hil_drivers.canopen.settings import ObjectSettings, at
from hil_drivers.canopen.traffic import guard_request, pdo_field, pdo_traffic
from hil_drivers.joints import Joints

UNKNOWN_SCALE = 1e3  # Until the drive has been asked. It is so coarse that any limit is within reach.


class Found(NamedTuple):
    """What the loop has to know of the drive."""

    scales: Scales
    mode: int
    is_guarded: bool


class ServoDrive(ServoSettings, CanopenDrive):
    def traffic(self, is_fd: bool, known: Scales | None = None) -> Traffic:
        position_scale, torque_scale = known or (self.position_scale or UNKNOWN_SCALE, self.torque_scale)
        objects, torque_scale = self.mapped_objects(), torque_scale or UNKNOWN_SCALE
        unit = (position_scale, self.position_offset)
        feedback = [pdo_field("position", objects["position"], *unit)]
        if self.reports_torque:
            feedback.append(pdo_field("torque", objects["torque"], torque_scale))
        feedback.append(pdo_field("status_word", objects["status_word"]))
        setpoint = pdo_field(
            "setpoint", objects["setpoint"], *(unit if self.takes_position else (torque_scale,))
        )
        command = [pdo_field("control_word", objects["control_word"]), setpoint]
        return pdo_traffic(self.node, command, feedback, is_fd, self._mapping_length())

    def _mapping_length(self) -> int:
        """How many objects a TPDO takes, which on a few drives is less than would fit."""
        eds = read_eds(self.eds, self.node) if self.eds else {}
        return sum(index == TPDO_PARAMETERS + MAPPING_OFFSET and sub > 0 for index, sub in eds) or 8

    def driver(self, joints: Joints, plan: DrivePlan) -> CanDriver:
        return ServoDriver(joints, self, plan)

    def set_up(self, wire: socket.socket, plan: DrivePlan, driver: CanDriver) -> Message | None:
        servo = cast(ServoDriver, driver)
        with self.talking(wire, plan, is_dry=False) as node:
            found = self.commission(node, plan)
            if servo.found not in (None, found):
                raise Refusal(
                    "has another scale or mode (0x6076, 0x608F, 0x6502) than before; open the robot again"
                )
        if servo.found is None:
            shows_following = self.reports_following and found.mode in cia402.MODES_THAT_SHOW_FOLLOWING
            servo.adopt(
                found,
                self.traffic(plan.traffic.command.is_fd, found.scales),
                start_bits=words.START_BIT if found.mode == cia402.INTERPOLATED_POSITION else 0,
                following_bits=words.FOLLOWS_TARGET if shows_following else 0,
            )
        return guard_request(self.node) if found.is_guarded else None

    def home(self, wire: socket.socket, plan: DrivePlan, *, search: bool) -> float:
        if self.encoder != "incremental":
            raise ValueError(
                f'joints.{plan.joint}.drive.encoder: it is "absolute", and homing would move its zero; '
                'if the drive forgets its position when it is switched off, make it "incremental"'
            )
        plan = replace(plan, watchdog_s=max(plan.watchdog_s, homing.WATCHDOG_S))
        with self.talking(wire, plan, is_dry=False) as node:
            found = self.commission(node, plan, is_for_homing=True)
            count = homing.home(node, self, self.keep_alive(plan), search=search)
        return count * found.scales.position + self.position_offset

    def is_active(self, wire: socket.socket, plan: DrivePlan) -> bool:
        with self.talking(wire, plan, is_dry=False) as node:
            return servo_setup.read_status(node, self) & words.STATE_MASK == words.OPERATION_ENABLED

    def commission(self, node: Node, plan: DrivePlan, *, is_for_homing: bool = False) -> Found:
        commissioning.identify(node, self.profile, 402)
        mode = servo_setup.choose_mode(node, self)
        objects = self.mapped_objects(mode)
        commissioning.check_objects(node, objects)
        if node.refusals:  # All that follows would be refused for the same cause.
            raise Refusal(node.refusals.pop())
        node.notes.append(f"{cia402.MODE_NAMES.get(mode, mode)} mode")
        commissioning.stop_pdos(node)
        servo_setup.disable_and_reset(node, self)
        if self.encoder == "incremental" and not is_for_homing:
            with node.step():
                servo_setup.require_homed(node, self, plan.joint, mode)
        commissioning.write_rig_objects(node, self.sdo)
        known = Scales(UNKNOWN_SCALE, None)
        with node.step():
            known = Scales(
                scales.position_scale(node.read, self, node.notes),
                scales.torque_scale(node.read, self, node.notes),
            )
            commissioning.note_state(node, objects, known.position, self.position_offset)
            servo_setup.check_ranges(node, self, plan, known)
            servo_setup.set_torque_limits(node, self, plan.torque_limit, known.torque)
        with node.step():
            servo_setup.set_mode(node, cia402.HOMING if is_for_homing else mode)
        if not is_for_homing:
            with node.step():
                servo_setup.prepare_mode(node, self, mode, plan.period_s)
        with node.step():
            commissioning.arm_watchdog(node, self.host_number(plan), plan.watchdog_s, may_guard=True)
            servo_setup.set_reaction(node, self)
        # A torque is wanted as early as it can be had, and a position at even times.
        command_types = (ON_SYNC,) if self.takes_position else commissioning.PROMPTLY
        commissioning.map_pdos(node, objects, plan.traffic.command, plan.traffic.feedback, command_types)
        commissioning.start(node)
        return Found(known, mode, node.is_guarded)


class TorqueDrive(ServoDrive):
    """The drive closes the current loop."""

    setpoints: ClassVar[dict[int, ObjectSettings]] = {
        cia402.CYCLIC_TORQUE: at("0x6071", "i16"),
        cia402.PROFILE_TORQUE: at("0x6071", "i16"),
    }


class PositionDrive(ServoDrive):
    """The drive closes the position loop."""

    setpoints: ClassVar[dict[int, ObjectSettings]] = {
        cia402.CYCLIC_POSITION: at("0x607A", "i32"),
        cia402.INTERPOLATED_POSITION: at("0x60C1:1", "i32"),
    }
    torque_quantity = "torque"
    reports_torque: bool = False

    @model_validator(mode="after")
    def _never_wraps(self) -> Self:
        if self.encoder_period:
            raise ValueError(
                "encoder_period: a target beyond the wrap could send the joint the long way round; remove the "
                "key, and let the drive count on across position_limits"
            )
        return self

    @property
    def takes_position(self) -> bool:
        return True
