"""CiA 408: hydraulic axes and proportional valves."""

import socket
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, ClassVar, Self

from pydantic import Field, PositiveFloat, model_validator

from hil_drivers.canbus import message
from hil_drivers.canbus.drive import CanDriver
from hil_drivers.canbus.message import Message, Quantity, Traffic
from hil_drivers.canbus.settings import DrivePlan
from hil_drivers.canopen import commissioning
from hil_drivers.canopen.driver import CanopenDrive
from hil_drivers.canopen.node import Node, Refusal
from hil_drivers.canopen.objects import ERROR_BEHAVIOUR, I8, I16, U8, U32, VENDOR_ID, Address, name_of
from hil_drivers.canopen.settings import ObjectSettings, at
from hil_drivers.canopen.traffic import pdo_field, pdo_traffic
from hil_drivers.canopen.valve_loop import SpoolDriver, ValveDriver
from hil_drivers.joints import Joints
from hil_drivers.settings import Scale

DEVICE_MODE, CONTROL_MODE = (0x6042, 0), (0x6043, 0)
FROM_THE_BUS = 1  # The device mode.
RESET_WORDS = (0x1, 0x9, 0x1)
READY_BIT, ACTIVE = 0x8, 0xF
FULL_SPOOL = 16384  # Beyond this, some valves go into float.
SPOOL_OPEN_LOOP, SPOOL_CLOSED_LOOP = 1, 2
MOCK_FORCE_MODE = 8  # One implementation's number. A page of Moog's manual gives it to position control.
HOLD_SETPOINT = (0x6314, 1)  # The spool's.
LEAVE_OPERATIONAL, NO_STATE_CHANGE = 0, 1  # Error behaviours.
# Moog keeps a reaction for each fault code, at that code plus one. Below 2 it does nothing, or only reports.
MOOG, MOOG_RPDO_TIMEOUT_REACTION, MOOG_DISABLES = 0x28, (0x2830, 95), 2
WORDS: dict[Quantity, ObjectSettings] = {
    "control_word": at("0x6040", "u16"),
    "status_word": at("0x6041", "u16"),
}
OBJECTS: dict[Quantity, ObjectSettings] = {
    **WORDS,
    "torque": at("0x6581:1", "i32"),
    "position": at("0x6601:1", "i32"),
}
SPOOL_SETPOINT = at("0x6300:1", "i16")

Overlap = Annotated[float, Field(ge=0, le=0.3)]  # The share of spool travel that passes no oil.


def spool_field(entry: ObjectSettings, direction: int) -> message.Field:
    field = pdo_field("setpoint", entry, direction / FULL_SPOOL)
    if field.raw_range[0] > -FULL_SPOOL:
        raise ValueError(f"objects.setpoint: a spool takes ±{FULL_SPOOL}, so its type must be i16 or i32")
    return replace(field, limits=(-FULL_SPOOL, FULL_SPOOL))


class Cia408Drive(CanopenDrive):
    """The set-up of any valve, whatever it reports."""

    # Danfoss's valves are driven with the reset bit set in every word, and to Moog's only its edge matters.
    holds_reset_bit: ClassVar[bool] = False
    takes_spool: ClassVar[bool] = False  # Its setpoint is then a valve opening, and not a torque.
    position_scale: Scale  # For each count.
    control_mode: Annotated[int, Field(ge=-128, le=127)] | None = None

    @model_validator(mode="after")
    def _has_one_mode(self) -> Self:
        if self.control_mode not in (None, self.stated_mode):
            raise ValueError("control_mode and the entry for 0x6043 in sdo differ; remove that entry")
        return self

    @property
    def has_rotor(self) -> bool:
        return False

    @property
    def stated_mode(self) -> int | None:
        written = self._written.get(CONTROL_MODE)
        return self.control_mode if written is None else I8.wrapped(written)

    @property
    def measures_torque(self) -> bool:
        return True

    @property
    @abstractmethod
    def mapped_objects(self) -> dict[Quantity, ObjectSettings]:
        """Those of the valve's own node."""

    def is_active(self, wire: socket.socket, plan: DrivePlan) -> bool:
        with self.talking(wire, plan, is_dry=False) as node:
            return self._note_state(node) & ACTIVE == ACTIVE

    def commission_valve(self, node: Node, plan: DrivePlan, feedback: Sequence[Message]) -> None:
        objects = self.mapped_objects
        commissioning.identify(node, self.profile, 408)
        commissioning.check_objects(node, objects)
        with node.step():
            if self.stated_mode is None and not (self.takes_spool or plan.is_mock):
                raise Refusal(
                    "is not told a mode, because makers number force control differently and a wrong mode would "
                    "take each force for a position; set control_mode to the number for 0x6043 in its manual"
                )
        if not all(node.has(each.address) for each in objects.values()):
            return
        control, cure = objects["control_word"], "compare it with the valve's manual"
        if not self._note_state(node) & READY_BIT:
            node.notes.append("it is in a fault state, which the next run resets if the cause is gone")
        commissioning.stop_pdos(node)
        for word in RESET_WORDS:
            node.write(control.address, control.data_type, word, "the control word", cure)
        self._set_modes(node)
        commissioning.write_rig_objects(node, self.sdo)
        with node.step():
            # It passes through HOLD at each arming, and may fall back on it in a fault.
            if self.takes_spool and node.has(HOLD_SETPOINT) and HOLD_SETPOINT not in self._written:
                node.set(HOLD_SETPOINT, I16, 0, "the spool's hold setpoint", commissioning.MAKERS_TOOL)
        with node.step():
            _check_reaction(node, commissioning.arm_watchdog(node, self.host_number(plan), plan.watchdog_s))
        commissioning.map_pdos(node, objects, plan.traffic.command, feedback)
        commissioning.start(node)

    @property
    def _written(self) -> dict[Address, int]:
        return {each.address: each.value for each in self.sdo}

    def _note_state(self, node: Node) -> int:
        """Return the status word."""
        objects = self.mapped_objects
        if "position" in objects:
            status = commissioning.note_state(node, objects, self.position_scale, self.position_offset)
        elif (
            status := node.read(objects["status_word"].address, objects["status_word"].data_type)
        ) is not None:
            node.notes.append(f"status {status:#06x}")
        return READY_BIT if status is None else status

    def _set_modes(self, node: Node) -> None:
        """In another mode, enabling it could send the joint to a stored position at full force."""
        with node.step():
            source = self._written.get(DEVICE_MODE, FROM_THE_BUS)
            node.set(DEVICE_MODE, I8, source, "the source of its setpoints", "check that it has that mode")
        mode = self.stated_mode
        if mode is None and self.takes_spool:
            present = node.read(CONTROL_MODE, I8)  # A plain valve has no other mode, and so no such object.
            if (
                present is None
                or node.offer(CONTROL_MODE, I8, SPOOL_CLOSED_LOOP)
                or present == SPOOL_OPEN_LOOP
            ):
                return
            mode = SPOOL_CLOSED_LOOP
        with node.step():
            cure = "check that it has that mode, and set control_mode to the number in its manual"
            node.set(CONTROL_MODE, I8, MOCK_FORCE_MODE if mode is None else mode, "its mode", cure)


def _check_reaction(node: Node, watchdogs: Sequence[str]) -> None:
    """An armed watchdog stops nothing unless the valve is set to react to it."""
    if "RPDO timer" not in watchdogs:
        if node.read(ERROR_BEHAVIOUR, U8) == NO_STATE_CHANGE:
            what = "what it does when the host's heartbeat stops"
            node.set(ERROR_BEHAVIOUR, U8, LEAVE_OPERATIONAL, what, commissioning.MAKERS_TOOL)
    elif (
        node.read(VENDOR_ID, U32) == MOOG
        and (reaction := node.read(MOOG_RPDO_TIMEOUT_REACTION, I8)) is not None
    ):
        name = name_of(MOOG_RPDO_TIMEOUT_REACTION)
        if reaction < MOOG_DISABLES:
            raise Refusal(
                f"has {reaction} in {name}, its reaction to a timeout of RPDO 1, so it would stay open if the host "
                f'died; compare that with its manual, and add {{ object = "{name}", type = "i8", value = 2 }} to sdo'
            )
        node.notes.append(f"reaction {reaction} in {name}")
        return
    node.notes.append("it does not tell whether its watchdog closes it, so try that")


class ValveDrive(Cia408Drive):
    """Its own node reports the joint's position and torque."""

    setpoint_object: ClassVar[ObjectSettings]
    torque_scale: Scale

    @property
    def mapped_objects(self) -> dict[Quantity, ObjectSettings]:
        objects: dict[Quantity, ObjectSettings] = {
            **OBJECTS,
            "setpoint": self.setpoint_object,
            **self.objects,
        }
        return {name: entry for name, entry in objects.items() if name != "torque" or self.measures_torque}

    def setpoint_field(self) -> message.Field:
        return pdo_field("setpoint", self.mapped_objects["setpoint"], self.torque_scale)

    def traffic(self, is_fd: bool) -> Traffic:
        objects = self.mapped_objects
        feedback = [pdo_field("position", objects["position"], self.position_scale, self.position_offset)]
        if self.measures_torque:
            feedback.append(pdo_field("torque", objects["torque"], self.torque_scale))
        feedback.append(pdo_field("status_word", objects["status_word"]))
        command = [pdo_field("control_word", objects["control_word"]), self.setpoint_field()]
        return pdo_traffic(self.node, command, feedback, is_fd)

    def driver(self, joints: Joints, plan: DrivePlan) -> CanDriver:
        return ValveDriver(joints, self, plan)

    def commission(self, node: Node, plan: DrivePlan) -> None:
        self.commission_valve(node, plan, plan.traffic.feedback)


class ForceDrive(ValveDrive):
    """The drive closes the force loop."""

    setpoint_object = at("0x6580:1", "i32")
    reports_torque: bool = True

    @property
    def measures_torque(self) -> bool:
        return self.reports_torque


class SpoolDrive(ValveDrive):
    """The host closes the force loop around a proportional valve."""

    setpoint_object = SPOOL_SETPOINT
    takes_spool = True
    torque_quantity = "torque"
    spool_per_torque: PositiveFloat  # Opening, as a share of full, for each unit of torque error.
    integral_time_s: PositiveFloat = 0.1
    full_spool_speed: PositiveFloat  # The unloaded joint's speed with the valve wide open.
    overlap: Overlap = 0.0

    @property
    def spool_direction(self) -> int:
        return 1 if self.torque_scale > 0 else -1

    def setpoint_field(self) -> message.Field:
        return spool_field(self.mapped_objects["setpoint"], self.spool_direction)

    def driver(self, joints: Joints, plan: DrivePlan) -> CanDriver:
        return SpoolDriver(
            joints,
            self,
            plan,
            spool_per_torque=self.spool_per_torque,
            integral_time_s=self.integral_time_s,
            full_spool_speed=self.full_spool_speed,
            overlap=self.overlap,
        )
