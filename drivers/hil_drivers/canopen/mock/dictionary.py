"""A mock CANopen drive's objects, and the expedited SDO server that guards them."""

import struct
from typing import TYPE_CHECKING

from hil_drivers.canbus.codec import pack
from hil_drivers.canbus.message import Message, Quantity
from hil_drivers.canopen import dictionary as objects
from hil_drivers.canopen.cia301 import N_PDOS, RPDO_BASE, TPDO_BASE
from hil_drivers.canopen.dictionary import PDO_OFF
from hil_drivers.canopen.profiles import PROFILES, objects_of, pdo_message
from hil_drivers.canopen.settings import CanopenSettings

if TYPE_CHECKING:
    from hil_drivers.canopen.mock.node import CanopenNode

SDO = struct.Struct("<BHB4s")
NO_OBJECT, NO_SUBINDEX, READ_ONLY, WRONG_LENGTH = 0x06020000, 0x06090011, 0x06010002, 0x06070010
NOT_MAPPABLE, PDO_TOO_LONG, WRONG_STATE, BAD_COMMAND = 0x06040041, 0x06040042, 0x08000022, 0x05040001
MAPPING_OFFSET = objects.RPDO_MAPPING - objects.RPDO_PARAMETERS
MEASURED: tuple[Quantity, ...] = ("status_word", "position", "torque")

Pdo = tuple[Message, int, float]  # With its transmission type, and its timer in seconds.


class Abort(Exception):
    """The SDO abort code is its argument."""


class Dictionary:
    def __init__(self, drive: CanopenSettings, is_fd: bool) -> None:
        self.drive = drive
        self._is_fd = is_fd
        self._sizes = {
            address: int(kind[1:]) // 8 for address, kind in objects.standard_objects(drive).items()
        }
        self._quantities = {entry.address: quantity for quantity, entry in objects_of(drive).items()}
        self._entries = {entry.mapping_entry: quantity for quantity, entry in objects_of(drive).items()}
        self.restore_defaults()

    def restore_defaults(self) -> None:
        """As from the factory: only the two words are mapped, and the watchdog is off."""
        self._values = dict.fromkeys(self._sizes, 0)
        self._values[objects.DEVICE_TYPE, 0] = PROFILES[self.drive.profile].device_type
        for parameters, base_id, word in (
            (objects.RPDO_PARAMETERS, RPDO_BASE, "control_word"),
            (objects.TPDO_PARAMETERS, TPDO_BASE, "status_word"),
        ):
            for number in range(N_PDOS):
                index = parameters + number
                self._values[index, 0] = objects.EVENT_TIMER
                self._values[index, 1] = base_id + 0x100 * number + self.drive.node
                self._values[index, 2] = 255
                self._values[index + MAPPING_OFFSET, 0] = 1
                self._values[index + MAPPING_OFFSET, 1] = next(
                    e for e, q in self._entries.items() if q == word
                )

    def has_modes_set(self) -> bool:
        return all(
            self._values[index, 0] == mode for index, mode in PROFILES[self.drive.profile].modes.items()
        )

    def pdos(self) -> tuple[list[Pdo], list[Pdo]]:
        """Those that it receives, and those that it transmits."""
        received, transmitted = (
            [self._pdo(i) for i in range(first, first + N_PDOS) if not self._values[i, 1] & PDO_OFF]
            for first in (objects.RPDO_PARAMETERS, objects.TPDO_PARAMETERS)
        )
        return received, transmitted

    def _pdo(self, index: int) -> Pdo:
        mapping = index + MAPPING_OFFSET
        quantities = self._mapped(mapping, self._values[mapping, 0])
        message = pdo_message(self.drive, self._values[index, 1] & 0x7FF, quantities, self._is_fd)
        return message, self._values[index, 2], self._values[index, objects.EVENT_TIMER] / 1000

    def _mapped(self, mapping: int, count: int) -> list[Quantity]:
        entries = [self._values.get((mapping, subindex), 0) for subindex in range(1, count + 1)]
        if len(set(entries) & set(self._entries)) < count:
            raise Abort(NOT_MAPPABLE)
        if sum(entry & 0xFF for entry in entries) > (512 if self._is_fd else 64):
            raise Abort(PDO_TOO_LONG)
        return [self._entries[entry] for entry in entries]

    def serve(self, request: bytes, device: "CanopenNode") -> bytes:
        command, index, subindex, data = SDO.unpack(request)
        address = (index, subindex)
        try:
            if address not in self._sizes:
                raise Abort(NO_SUBINDEX if any(known == index for known, _ in self._sizes) else NO_OBJECT)
            size = self._sizes[address]
            if command == 0x40:
                return SDO.pack(0x43 | (4 - size) << 2, index, subindex, self._read(address, device))
            if command & 0xE2 != 0x22:
                raise Abort(BAD_COMMAND)
            if command & 1 and 4 - (command >> 2 & 3) != size:
                raise Abort(WRONG_LENGTH)
            self._write(address, int.from_bytes(data[:size], "little"), device)
            return SDO.pack(0x60, index, subindex, b"")
        except Abort as abort:
            return SDO.pack(0x80, index, subindex, abort.args[0].to_bytes(4, "little"))

    def _read(self, address: tuple[int, int], device: "CanopenNode") -> bytes:
        quantity = self._quantities.get(address)
        if quantity and quantity in MEASURED:
            return pack(pdo_message(self.drive, 0, [quantity], is_fd=False), device.readings())
        return self._values[address].to_bytes(self._sizes[address], "little")

    def _write(self, address: tuple[int, int], value: int, device: "CanopenNode") -> None:
        index, subindex = address
        if index == objects.DEVICE_TYPE or self._quantities.get(address) in MEASURED:
            raise Abort(READ_ONLY)
        if index & 0xFF00 in (objects.RPDO_MAPPING, objects.TPDO_MAPPING):
            is_on = not self._values[index - MAPPING_OFFSET, 1] & PDO_OFF
            if is_on or (subindex and self._values[index, 0]):
                raise Abort(WRONG_STATE)
            if subindex == 0:
                self._mapped(index, value)
        self._values[address] = value
        if display := PROFILES[self.drive.profile].mode_displays.get(index):
            self._values[display, 0] = value
        if index == objects.HEARTBEAT_TIME:
            device.heartbeat_s = value / 1000
        elif self._quantities.get(address) == "control_word":
            device.write_control_word(value)
