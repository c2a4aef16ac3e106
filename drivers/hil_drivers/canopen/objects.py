"""The addresses and data types of CiA 301, which every kind of node shares."""

from typing import NamedTuple

Address = tuple[int, int]  # Index and sub-index.

DEVICE_TYPE, ERROR_REGISTER, SYNC_COB_ID, EMCY_COB_ID = (0x1000, 0), (0x1001, 0), (0x1005, 0), (0x1014, 0)
HEARTBEAT_TIME, VENDOR_ID, ERROR_BEHAVIOUR = (0x1017, 0), (0x1018, 1), (0x1029, 1)
CYCLE_PERIOD, GUARD_TIME, LIFE_TIME_FACTOR = (0x1006, 0), (0x100C, 0), (0x100D, 0)
HEARTBEAT_CONSUMER = 0x1016  # Each entry is a node's number times 2¹⁶, plus a time in ms.
RPDO_PARAMETERS, TPDO_PARAMETERS = 0x1400, 0x1800
MAPPING_OFFSET = 0x200  # From a PDO's parameters to its mapping. It is also how many PDOs there can be.
COB_ID, TRANSMISSION_TYPE, INHIBIT_TIME, EVENT_TIMER = 1, 2, 3, 5  # Sub-indices of a PDO's parameters.
PDO_OFF, NO_REMOTE_REQUEST, ID_MASK = 0x8000_0000, 0x4000_0000, 0x3FFF_FFFF  # In a COB-ID.
ON_SYNC, ON_EVENT, ON_MAKERS_EVENT = 1, 255, 254  # Transmission types.


class DataType(NamedTuple):
    width: int  # In bits.
    signed: bool = False
    is_float: bool = False

    def __str__(self) -> str:
        return f"{'f' if self.is_float else 'i' if self.signed else 'u'}{self.width}"

    def wrapped(self, value: int) -> int:
        """The integer of this type that has the same low bits."""
        low = -(2 ** (self.width - 1)) if self.signed else 0
        return int((value - low) % 2**self.width + low)


I8, I16, I32 = (DataType(width, signed=True) for width in (8, 16, 32))
U8, U16, U32 = (DataType(width) for width in (8, 16, 32))
F32 = DataType(32, signed=True, is_float=True)


def name_of(address: Address) -> str:
    """As a rig file writes it."""
    return f"0x{address[0]:04X}" + (f":{address[1]}" if address[1] else "")


def mapping_entry(address: Address, width: int) -> int:
    """The number by which a PDO's mapping names an object."""
    return address[0] << 16 | address[1] << 8 | width
