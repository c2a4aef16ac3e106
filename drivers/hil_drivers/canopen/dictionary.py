"""The object dictionary through which `canopen` configures a drive."""

import canopen
from canopen import objectdictionary as od

from hil_drivers.canopen.cia301 import N_PDOS
from hil_drivers.canopen.profiles import PROFILES, objects_of
from hil_drivers.canopen.settings import CanopenSettings

DATA_TYPES = {
    "i8": od.INTEGER8,
    "i16": od.INTEGER16,
    "i32": od.INTEGER32,
    "u8": od.UNSIGNED8,
    "u16": od.UNSIGNED16,
    "u32": od.UNSIGNED32,
}
DEVICE_TYPE, HEARTBEAT_TIME = 0x1000, 0x1017
RPDO_PARAMETERS, RPDO_MAPPING, TPDO_PARAMETERS, TPDO_MAPPING = 0x1400, 0x1600, 0x1800, 0x1A00
EVENT_TIMER = 5  # On an RPDO, this sub-index is the command watchdog.
PDO_OFF = 0x8000_0000  # In its identifier, sub-index 1.
MAX_EDS_BYTES = 16 * 2**20  # Far beyond a real file, so that a wrong one is refused before it is parsed.


def standard_objects(drive: CanopenSettings) -> dict[tuple[int, int], str]:
    """The type of every object that set-up relies on, by index and sub-index."""
    types: dict[tuple[int, int], str] = {(DEVICE_TYPE, 0): "u32", (HEARTBEAT_TIME, 0): "u16"}
    for number in range(N_PDOS):
        for parameters, mapping in ((RPDO_PARAMETERS, RPDO_MAPPING), (TPDO_PARAMETERS, TPDO_MAPPING)):
            for subindex, kind in ((0, "u8"), (1, "u32"), (2, "u8"), (3, "u16"), (EVENT_TIMER, "u16")):
                types[parameters + number, subindex] = kind
            types |= {(mapping + number, subindex): "u32" if subindex else "u8" for subindex in range(9)}
    types |= {(index, 0): "i8" for pair in PROFILES[drive.profile].mode_displays.items() for index in pair}
    return types | {entry.address: entry.type for entry in (*objects_of(drive).values(), *drive.sdo)}


def standard_dictionary(drive: CanopenSettings) -> canopen.ObjectDictionary:
    types = standard_objects(drive)
    dictionary = canopen.ObjectDictionary()  # type: ignore[no-untyped-call]
    for index in {index for index, subindex in types if subindex}:
        dictionary.add_object(od.ODRecord(f"Object {index:04X}", index))
    for (index, subindex), kind in sorted(types.items()):
        variable = od.ODVariable(f"Object {index:04X} {subindex}", index, subindex)
        variable.data_type = DATA_TYPES[kind]
        variable.pdo_mappable = index >= 0x2000
        record = dictionary.get(index)
        if isinstance(record, od.ODRecord):
            record.add_member(variable)
        else:
            dictionary.add_object(variable)
    return dictionary


def load_dictionary(drive: CanopenSettings) -> canopen.ObjectDictionary:
    """The vendor's EDS file, checked against what we will map, or the profile's own objects."""
    if drive.eds is None:
        return standard_dictionary(drive)
    if drive.eds.stat().st_size > MAX_EDS_BYTES:
        raise ValueError(f"{drive.eds} is larger than {MAX_EDS_BYTES // 2**20} MiB")
    try:
        with drive.eds.open(encoding="utf-8-sig", errors="replace") as file:
            dictionary = od.import_od(file, drive.node)
    except Exception as error:  # Its parser lets many kinds through.
        raise ValueError(f"{drive.eds} is not a valid EDS file: {error}") from error
    for quantity, entry in objects_of(drive).items():
        variable = dictionary.get_variable(*entry.address)
        if variable is None or variable.data_type != DATA_TYPES[entry.type]:
            raise ValueError(
                f"{drive.eds} has no {entry.type} object at {entry.object}; "
                f"say where the drive keeps its {quantity} in objects.{quantity}"
            )
    return dictionary
