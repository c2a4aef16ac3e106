"""CiA 408: hydraulic axes and proportional valves."""

from dataclasses import replace
from typing import Annotated, ClassVar

from pydantic import Field, PositiveFloat

from hil_drivers.canbus import message
from hil_drivers.canbus.drive import CanDriver
from hil_drivers.canbus.message import Quantity, Traffic
from hil_drivers.canbus.settings import DrivePlan
from hil_drivers.canopen import commissioning
from hil_drivers.canopen.driver import CanopenDrive
from hil_drivers.canopen.node import Node
from hil_drivers.canopen.objects import I8
from hil_drivers.canopen.settings import ObjectSettings, at
from hil_drivers.canopen.traffic import pdo_field, pdo_traffic
from hil_drivers.canopen.valve_loop import SpoolDriver, ValveDriver
from hil_drivers.joints import Joints
from hil_drivers.settings import Scale

DEVICE_MODE, CONTROL_MODE = (0x6042, 0), (0x6043, 0)
FROM_THE_BUS = 1  # The device mode.
RESET_WORDS = (0x1, 0x9, 0x1)
READY_BIT = 0x8
FULL_SPOOL = 16384  # Beyond this, some valves go into float.
OBJECTS: dict[Quantity, ObjectSettings] = {
    "control_word": at("0x6040", "u16"),
    "status_word": at("0x6041", "u16"),
    "torque": at("0x6581:1", "i32"),
    "position": at("0x6601:1", "i32"),
}


class ValveDrive(CanopenDrive):
    control_mode: ClassVar[int]
    setpoint_object: ClassVar[ObjectSettings]
    position_scale: Scale  # For each count.
    torque_scale: Scale

    @property
    def takes_spool(self) -> bool:
        """Whether its setpoint is a valve opening, and not a torque."""
        return False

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
        objects = self.mapped_objects
        commissioning.identify(node, self.profile, 408)
        commissioning.check_objects(node, objects)
        if node.refusals:
            return
        control, cure = objects["control_word"], "compare it with the valve's manual"
        status = commissioning.note_state(node, objects, self.position_scale, self.position_offset)
        if status is not None and not status & READY_BIT:
            node.notes.append("it is in a fault state, which the next run resets if the cause is gone")
        commissioning.stop_pdos(node)
        for word in RESET_WORDS:
            node.write(control.address, control.data_type, word, "the control word", cure)
        # In another mode, enabling it could send the joint to a stored position at full force.
        chosen = {each.address: each.value for each in self.sdo}
        for address, mode in ((DEVICE_MODE, FROM_THE_BUS), (CONTROL_MODE, self.control_mode)):
            with node.step():
                node.set(address, I8, chosen.get(address, mode), "its mode", "check that it has that mode")
        commissioning.write_rig_objects(node, self.sdo)
        with node.step():
            commissioning.arm_watchdog(node, self.host_number(plan), plan.watchdog_s)
        commissioning.map_pdos(node, objects, plan.traffic.command, plan.traffic.feedback)
        commissioning.start(node)


class ForceDrive(ValveDrive):
    """The drive closes the force loop."""

    control_mode = 8
    setpoint_object = at("0x6580:1", "i32")
    reports_torque: bool = True

    @property
    def measures_torque(self) -> bool:
        return self.reports_torque


class SpoolDrive(ValveDrive):
    """The host closes the force loop around a proportional valve."""

    control_mode = 2
    setpoint_object = at("0x6300:1", "i16")
    torque_quantity = "torque"
    spool_per_torque: PositiveFloat  # Opening, as a share of full, for each unit of torque error.
    integral_time_s: PositiveFloat = 0.1
    full_spool_speed: PositiveFloat  # The unloaded joint's speed with the valve wide open.
    overlap: Annotated[float, Field(ge=0, le=0.3)] = 0.0  # The share of spool travel that passes no oil.

    @property
    def takes_spool(self) -> bool:
        return True

    @property
    def measures_torque(self) -> bool:
        return True

    def setpoint_field(self) -> message.Field:
        direction = 1 if self.torque_scale > 0 else -1
        field = pdo_field("setpoint", self.mapped_objects["setpoint"], direction / FULL_SPOOL)
        if field.raw_range[0] > -FULL_SPOOL:
            raise ValueError(f"objects.setpoint: a spool takes ±{FULL_SPOOL}, so its type must be i16 or i32")
        return replace(field, limits=(-FULL_SPOOL, FULL_SPOOL))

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
