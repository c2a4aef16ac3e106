"""A mock node's objects, as an EDS file gives them, and the expedited SDO server that guards them."""

import struct
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from hil_drivers.canopen.eds import Eds, Entry, read_eds
from hil_drivers.canopen.objects import (
    COB_ID,
    DEVICE_TYPE,
    EVENT_TIMER,
    HEARTBEAT_CONSUMER,
    ID_MASK,
    MAPPING_OFFSET,
    PDO_OFF,
    RPDO_PARAMETERS,
    TPDO_PARAMETERS,
    TRANSMISSION_TYPE,
    U32,
    Address,
    DataType,
)
from hil_drivers.canopen.settings import ObjectSettings

SDO = struct.Struct("<BHB4s")
NO_OBJECT, NO_SUBINDEX, WRITE_ONLY, READ_ONLY = 0x06020000, 0x06090011, 0x06010001, 0x06010002
NOT_MAPPABLE, PDO_TOO_LONG, INCOMPATIBLE, WRONG_LENGTH = 0x06040041, 0x06040042, 0x06040043, 0x06070010
BAD_VALUE, WRONG_STATE, BAD_COMMAND, UNSUPPORTED = 0x06090030, 0x08000022, 0x05040001, 0x06010000
LAST_DUMMY = 0x7  # A mapping may name a data type in place of an object, to leave a gap.


class Abort(Exception):
    """The SDO abort code is its argument."""


class Device(Protocol):
    """The live side of the objects."""

    def before_read(self, address: Address) -> None: ...

    def before_write(self, address: Address, value: float) -> None:
        """It may raise Abort."""

    def after_write(self, address: Address) -> None: ...


class Pdo(NamedTuple):
    can_id: int
    kind: int  # The transmission type.
    timer_s: float
    mapped: list[tuple[int, DataType]]  # Each object's slot and type.


def described(eds: Path | None, own_eds: Path, node: int, named: Iterable[ObjectSettings] = ()) -> Eds:
    """The vendor's file as it is. Without one, our own, with any further objects that the rig names."""
    if eds:
        return read_eds(eds, node)
    objects = dict(read_eds(own_eds, node))
    for each in named:
        usual = objects.get(each.address, Entry(None, is_mappable=True))
        objects[each.address] = replace(usual, type=each.data_type)
    return objects


class Dictionary:
    """`values` has a slot for each object. The compiled node reads and writes it without the GIL."""

    def __init__(
        self,
        eds: Eds,
        node: int,
        is_fd: bool,
        device_type: int,
        stored: Mapping[Address, float] | None = None,
    ) -> None:
        """Files leave out what only the device knows. `device_type` and `stored` fill in where it is 0 or blank."""
        self.entries, self.node, self.is_fd = eds, node, is_fd
        self._slots = {address: slot for slot, address in enumerate(eds)}
        self._indices = {index for index, _ in eds}
        filled = {DEVICE_TYPE: device_type, **(stored or {})}
        at_power_up = [entry.value or filled.get(address, 0) for address, entry in eds.items()]
        # Two spare slots stand in for objects that it lacks: one that stays zero, and one to write to.
        self.defaults = np.array([*at_power_up, 0, 0], dtype=np.float64)
        self.values = self.defaults.copy()

    def __contains__(self, address: Address) -> bool:
        return address in self._slots

    def __getitem__(self, address: Address) -> int:
        return int(self.values[self.slot(address)])

    def read(self, address: Address, _kind: DataType) -> int | None:
        return self[address] if address in self._slots else None

    def slot(self, address: Address, is_output: bool = False) -> int:
        return self._slots.get(address, len(self._slots) + is_output)

    def type_of(self, address: Address) -> DataType:
        entry = self.entries.get(address)
        return (entry and entry.type) or U32

    def watched(self) -> list[tuple[int, float]]:
        """The nodes whose heartbeats it watches, each with its time in seconds."""
        entries = (
            self[address] for address in self._slots if address[0] == HEARTBEAT_CONSUMER and address[1]
        )
        return [
            (entry >> 16 & 0xFF, (entry & 0xFFFF) / 1000)
            for entry in entries
            if entry >> 16 and entry & 0xFFFF
        ]

    def pdos(self, first: int) -> Iterator[Pdo]:
        """Those in use, from RPDO_PARAMETERS or TPDO_PARAMETERS on."""
        for index in sorted(self._indices.intersection(range(first, first + MAPPING_OFFSET))):
            if self[index, COB_ID] & PDO_OFF or not self[index, COB_ID]:
                continue
            try:
                mapped = self._mapped(index + MAPPING_OFFSET, self[index + MAPPING_OFFSET, 0])
            except Abort:  # Only a file's own default can be wrong.
                continue
            if mapped:
                kind, timer_ms = self[index, TRANSMISSION_TYPE], self[index, EVENT_TIMER]
                yield Pdo(self[index, COB_ID] & ID_MASK, kind, timer_ms / 1000, mapped)

    def _resolved(self, mapping: int, number: int) -> tuple[int, DataType]:
        address, width = (number >> 16, number >> 8 & 0xFF), number & 0xFF
        entry, is_received = self.entries.get(address), mapping < TPDO_PARAMETERS
        if address[0] <= LAST_DUMMY and width in (8, 16, 32):
            return self.slot((-1, 0), is_output=is_received), DataType(width)
        if not (entry and entry.is_mappable and entry.type and entry.type.width == width):
            raise Abort(NOT_MAPPABLE)
        if not (entry.is_writable if is_received else entry.is_readable):
            raise Abort(NOT_MAPPABLE)
        return self._slots[address], entry.type

    def _mapped(self, mapping: int, count: int) -> list[tuple[int, DataType]]:
        if count and (mapping, count) not in self:
            raise Abort(PDO_TOO_LONG)
        numbers = filter(None, (self[mapping, subindex + 1] for subindex in range(count)))
        mapped = [self._resolved(mapping, number) for number in numbers]
        if sum(kind.width for _, kind in mapped) > (512 if self.is_fd else 64):
            raise Abort(PDO_TOO_LONG)
        return mapped

    def serve(self, request: bytes, device: Device) -> bytes | None:
        command, index, subindex, data = SDO.unpack(request)
        address = (index, subindex)
        if command == 0x80:  # The client's own abort gets no answer.
            return None
        try:
            if address not in self:
                raise Abort(NO_SUBINDEX if index in self._indices else NO_OBJECT)
            entry = self.entries[address]
            if entry.type is None:
                raise Abort(UNSUPPORTED)
            size = entry.type.width // 8
            if command == 0x40:
                return SDO.pack(
                    0x43 | (4 - size) << 2, index, subindex, self._read(address, entry.type, device)
                )
            if command & 0xE2 != 0x22:
                raise Abort(BAD_COMMAND)
            if not entry.is_writable:
                raise Abort(READ_ONLY)
            if command & 1 and 4 - (command >> 2 & 3) != size:
                raise Abort(WRONG_LENGTH)
            whole = int.from_bytes(data[:size], "little", signed=entry.type.signed)
            self._write(address, struct.unpack("<f", data)[0] if entry.type.is_float else whole, device)
            return SDO.pack(0x60, index, subindex, b"")
        except Abort as abort:
            return SDO.pack(0x80, index, subindex, abort.args[0].to_bytes(4, "little"))

    def _read(self, address: Address, kind: DataType, device: Device) -> bytes:
        if not self.entries[address].is_readable:
            raise Abort(WRITE_ONLY)
        device.before_read(address)
        value = self.values[self._slots[address]]
        if kind.is_float:
            return struct.pack("<f", value)
        return kind.wrapped(round(value)).to_bytes(kind.width // 8, "little", signed=kind.signed)

    def _write(self, address: Address, value: float, device: Device) -> None:
        if not self.entries[address].allows(value):
            raise Abort(BAD_VALUE)
        if RPDO_PARAMETERS <= address[0] < TPDO_PARAMETERS + 2 * MAPPING_OFFSET:
            self._check_pdo(address, int(value))
        elif address[0] == HEARTBEAT_CONSUMER and int(value) & 0xFFFF:
            others = [number for number, _ in self.watched() if number != self[address] >> 16]
            if int(value) >> 16 in others:
                raise Abort(INCOMPATIBLE)
        device.before_write(address, value)
        self.values[self._slots[address]] = value
        device.after_write(address)

    def _is_writable(self, address: Address) -> bool:
        return address in self and self.entries[address].is_writable

    def _check_pdo(self, address: Address, value: int) -> None:
        """CiA 301's order: the PDO off, its length to zero, the entries, the length, the PDO on."""
        index, subindex = address
        if (index - RPDO_PARAMETERS) // MAPPING_OFFSET % 2 == 0:
            stays_on = not (self[address] | value) & PDO_OFF
            if subindex == COB_ID and stays_on and (self[address] ^ value) & ID_MASK:
                raise Abort(BAD_VALUE)
            return
        cob_id = (index - MAPPING_OFFSET, COB_ID)
        if self._is_writable(cob_id) and not self[cob_id] & PDO_OFF:
            raise Abort(WRONG_STATE)
        if subindex == 0:
            self._mapped(index, value)
        elif self[index, 0] and self._is_writable((index, 0)):
            raise Abort(WRONG_STATE)
        elif value:
            self._resolved(index, value)
