"""An analogue module (CiA 401 or 404), whose channels and PDOs the joints of a link share."""

import struct
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import cast

from hil_drivers.canbus.message import Field, Message, Quantity, Service
from hil_drivers.canopen import commissioning
from hil_drivers.canopen.cia301 import N_PDOS, TPDO_BASE
from hil_drivers.canopen.node import Node, Refusal
from hil_drivers.canopen.objects import (
    COB_ID,
    HEARTBEAT_TIME,
    MAPPING_OFFSET,
    NO_REMOTE_REQUEST,
    ON_SYNC,
    TPDO_PARAMETERS,
    TRANSMISSION_TYPE,
    U8,
    U16,
    U32,
    Address,
    mapping_entry,
    name_of,
)
from hil_drivers.canopen.settings import ObjectSettings, ObjectWrite, at
from hil_drivers.canopen.traffic import HEARTBEAT_PERIOD_MS, node_services, pdo_field, pdo_message
from hil_drivers.hydraulic.settings import STATUS_FLAGS, InputSettings

OPERATING_MODE = 0x6112  # In CiA 404. Some modules leave the factory with every channel off, which is 0.
NORMAL_OPERATION = 1

Place = tuple[str, str]  # A joint's name, and the key of one of its inputs.


@dataclass(frozen=True)
class Module:
    number: int
    inputs: Mapping[Place, InputSettings]  # In the rig's order.
    is_fd: bool

    def check(self) -> None:
        channels = [each.channel for each in self.inputs.values()]
        if twice := [
            ".".join(place) for place, each in self.inputs.items() if channels.count(each.channel) > 1
        ]:
            raise ValueError(
                f"{' and '.join(twice)} name the same channel of node {self.number}; give each its own"
            )
        for key in ("profile", "eds"):
            if len({getattr(each, key) for each in self.inputs.values()} - {None}) > 1:
                raise ValueError(f"the inputs on node {self.number} disagree on its {key}; give it only one")
        if len(self.messages) > N_PDOS:
            raise ValueError(
                f"the inputs on node {self.number} need {len(self.messages)} PDOs, and a node has identifiers for "
                f'{N_PDOS}; use type = "i16", or another module'
            )

    @property
    def profile(self) -> str:
        return next(iter(self.inputs.values())).profile

    @property
    def device_type(self) -> int:
        return int(self.profile.removeprefix("cia"))

    @property
    def eds(self) -> Path | None:
        return next((each.eds for each in self.inputs.values() if each.eds), None)

    @property
    def sdo(self) -> list[ObjectWrite]:
        return list(dict.fromkeys(write for each in self.inputs.values() for write in each.sdo))

    @cached_property
    def _pdos(self) -> list[dict[Address, ObjectSettings]]:
        """By rising channel, and each value with its status, as modules' own mappings mostly are."""
        pdos: list[dict[Address, ObjectSettings]] = []
        for each in sorted(self.inputs.values(), key=lambda each: each.channel):
            objects = {each.address: at(name_of(each.address), "i16" if each.type == "i16" else "i32")}
            if each.status_address:
                objects[each.status_address] = at(name_of(each.status_address), "u8")
            if not pdos or sum(entry.width for entry in (pdos[-1] | objects).values()) > 64:
                pdos.append({})
            pdos[-1] |= objects
        return pdos

    @cached_property
    def messages(self) -> list[Message]:
        """Each field is named after its object."""
        return [
            pdo_message(
                TPDO_BASE + 0x100 * number + self.number,
                [pdo_field(cast(Quantity, entry.object), entry) for entry in objects.values()],
                self.is_fd,
            )
            for number, objects in enumerate(self._pdos)
        ]

    def services(self, rate_hz: float) -> tuple[Service, ...]:
        """Its PDOs belong to no one joint, so the link counts them once for all."""
        owner = f"the analogue module at node {self.number}"
        pdos = (Service(owner, message, is_incoming=True, rate_hz=rate_hz) for message in self.messages)
        return (*pdos, *node_services(self.number))

    def message_of(self, place: Place) -> Message:
        """Its PDO as one input's joint reads it: the value as the torque, and the status as the error code."""
        each = self.inputs[place]
        fields: list[Field] = []
        for message in self.messages:
            by_object = {str(field.quantity): field for field in message.fields}
            if value := by_object.get(name_of(each.address)):
                scaling = {"scale": each.scale, "offset": each.value(0)}
                fields.append(replace(value, quantity="torque", is_float=each.data_type.is_float, **scaling))  # type: ignore[arg-type]
                if each.status_address:
                    fields.append(replace(by_object[name_of(each.status_address)], quantity="error_code"))
                break
        return replace(message, fields=tuple(fields))

    def commission(self, node: Node, joint: str) -> None:
        """One that is set up already is left running, since another joint may be held by its readings."""
        commissioning.identify(node, self.profile, self.device_type)
        for place, each in self.inputs.items():
            with node.step():
                _check_channel(node, ".".join(place), each)
        if node.refusals:
            return
        switched_on = [each for each in self.inputs.values() if _is_off(node, each)]
        if switched_on or not self._is_set_up(node):
            commissioning.stop_pdos(node)
            commissioning.write_rig_objects(node, self.sdo)
            for each in switched_on:
                with node.step():
                    address, what = (OPERATING_MODE, each.channel), "a channel's operating mode"
                    node.set(address, U8, NORMAL_OPERATION, what, "switch it on with the maker's tool")
            objects = {cast(Quantity, entry.object): entry for pdo in self._pdos for entry in pdo.values()}
            commissioning.map_pdos(node, objects, None, self.messages)
        commissioning.start(node)
        for (owner, key), each in self.inputs.items():
            if owner == joint and node.is_dry and each in switched_on:
                node.notes.append(f"{key} is off until set-up switches it on")
            elif owner == joint:
                with node.step():
                    _check_reading(node, key, each)

    def _is_set_up(self, node: Node) -> bool:
        wanted = [(HEARTBEAT_TIME, U16, HEARTBEAT_PERIOD_MS)]
        wanted += [(each.address, each.data_type, each.value) for each in self.sdo]
        for index, (message, objects) in enumerate(
            zip(self.messages, self._pdos, strict=True), TPDO_PARAMETERS
        ):
            if (node.read((index, COB_ID), U32) or 0) & ~NO_REMOTE_REQUEST != message.can_id:
                return False
            wanted += [
                ((index, TRANSMISSION_TYPE), U8, ON_SYNC),
                ((index + MAPPING_OFFSET, 0), U8, len(objects)),
            ]
            wanted += [
                ((index + MAPPING_OFFSET, subindex), U32, mapping_entry(entry.address, entry.width))
                for subindex, entry in enumerate(objects.values(), start=1)
            ]
        return all(node.read(address, kind) == value for address, kind, value in wanted)


def _is_off(node: Node, each: InputSettings) -> bool:
    return each.profile == "cia404" and node.read((OPERATING_MODE, each.channel), U8) == 0


def _check_channel(node: Node, name: str, each: InputSettings) -> None:
    entry = node.entry(each.address)
    if not node.has(each.address):
        raise Refusal(f"has no object {name_of(each.address)} for {name}; check its channel and type")
    if entry and not (entry.is_mappable and entry.type and entry.type.width == each.data_type.width):
        raise Refusal(
            f"cannot put {name_of(each.address)} into a PDO as {each.type}, by its EDS file; check the type of {name}"
        )
    if each.status_address and not (
        node.has(each.status_address) and getattr(node.entry(each.status_address), "is_mappable", True)
    ):
        raise Refusal(
            f"has no status {name_of(each.status_address)} for a PDO; set reports_status = false for {name}"
        )


def _check_reading(node: Node, key: str, each: InputSettings) -> None:
    cure, unit = "check the sensor and its cable", "N" if key == "load_cell" else "bar"
    if (
        each.status_address
        and (status := node.await_value(each.status_address, U8, 0, STATUS_FLAGS) or 0) & STATUS_FLAGS
    ):
        raise Refusal(
            f"flags {key} as not valid, with {status:#04x} in {name_of(each.status_address)}; {cure}"
        )
    count = node.require(each.address, each.data_type, f"the value of {key}", cure)
    value = each.value(struct.unpack("<f", struct.pack("<i", count))[0] if each.data_type.is_float else count)
    if not each.valid[0] <= value <= each.valid[1]:
        raise Refusal(
            f"gives {value:.6g} {unit} for {key} in {name_of(each.address)}, which is outside its range; "
            f"{cure}, and its scale and zero"
        )
    node.notes.append(f"{key} {value:.4g} {unit}")
    if key != "load_cell" and not each.status_address and each.valid[0] <= each.value(0) <= each.valid[1]:
        node.notes.append(f"a broken wire of {key} would pass for {each.value(0):.3g} bar, unlike 4 to 20 mA")
