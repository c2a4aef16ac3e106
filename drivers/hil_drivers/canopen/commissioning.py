"""The steps of set-up that any CANopen node needs, whatever its profile. Nothing here enables a drive.

In order: identify, stop_pdos, write_rig_objects, the profile's own steps, arm_watchdog, map_pdos, start.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count

from hil_drivers.canbus.message import Message, Quantity
from hil_drivers.canopen.cia301 import EMCY_BASE, HEARTBEAT_BASE, N_PDOS, SYNC_ID
from hil_drivers.canopen.node import Node, Refusal
from hil_drivers.canopen.objects import (
    COB_ID,
    DEVICE_TYPE,
    EMCY_COB_ID,
    EVENT_TIMER,
    GUARD_TIME,
    HEARTBEAT_CONSUMER,
    HEARTBEAT_TIME,
    INHIBIT_TIME,
    LIFE_TIME_FACTOR,
    MAPPING_OFFSET,
    NO_REMOTE_REQUEST,
    ON_EVENT,
    ON_MAKERS_EVENT,
    ON_SYNC,
    PDO_OFF,
    RPDO_PARAMETERS,
    SYNC_COB_ID,
    TPDO_PARAMETERS,
    TRANSMISSION_TYPE,
    U8,
    U16,
    U32,
    mapping_entry,
    name_of,
)
from hil_drivers.canopen.settings import ObjectSettings, ObjectWrite
from hil_drivers.canopen.traffic import HEARTBEAT_PERIOD_MS

Objects = Mapping[Quantity, ObjectSettings]

NMT_START, NMT_PRE_OPERATIONAL = 0x01, 0x80
PROMPTLY = (ON_EVENT, ON_MAKERS_EVENT, ON_SYNC)  # The transmission types for a command, best first.
GUARD_TIMES_IN_LIFE = 2  # Only their product counts, and some nodes take no factor of 1.
MAKERS_TOOL = "set it with the maker's tool"


def identify(node: Node, profile: str, *device_types: int) -> int:
    """The same control word means "run" in one profile and something else in another."""
    found = node.require(DEVICE_TYPE, U32, "its device type", "check the node number") & 0xFFFF
    if found not in device_types:
        raise Refusal(f"is a CiA {found} device by 0x1000, not {profile}; check node and profile")
    node.notes.append(f"CiA {found}")
    return found


def stop_pdos(node: Node) -> None:
    node.manage(NMT_PRE_OPERATIONAL)


def start(node: Node) -> None:
    node.manage(NMT_START)


def write_rig_objects(node: Node, writes: Sequence[ObjectWrite]) -> None:
    for each in writes:
        with node.step():
            cure = "compare it with the drive's manual"
            node.write(each.address, each.data_type, each.value, "a setting from the rig's sdo list", cure)


def check_objects(node: Node, objects: Objects) -> None:
    """That the node has each object that the loop exchanges, at that size and for PDOs."""
    for quantity, wanted in objects.items():
        entry, name = node.entry(wanted.address), name_of(wanted.address)
        other = "set reports_torque = false" if quantity == "torque" else "choose another profile"
        cure = f"say in objects.{quantity} where it keeps its {quantity}, or {other}"
        with node.step():
            if not node.has(wanted.address):
                raise Refusal(f"has no object {name}; {cure}")
            if entry and (entry.type is None or entry.type.width != wanted.width):
                raise Refusal(
                    f"has {name} as {entry.type or 'text'} by its EDS file, not {wanted.type}; {cure}"
                )
            if entry and not entry.is_mappable:
                raise Refusal(f"cannot put {name} into a PDO, by its EDS file; {cure}")


def note_state(node: Node, objects: Objects, position_scale: float, position_offset: float) -> int | None:
    """Return the status word."""
    status, position = (
        node.read(objects[q].address, objects[q].data_type) for q in ("status_word", "position")
    )
    if status is not None and position is not None:
        node.notes.append(f"status {status:#06x}, position {position * position_scale + position_offset:.4f}")
    return status


def _watch_heartbeat(node: Node, host_node: int, watchdog_ms: int) -> bool:
    watched: dict[int, int] = {}  # The node that each entry watches, or 0.
    while (entry := node.read((HEARTBEAT_CONSUMER, len(watched) + 1), U32)) is not None:
        watched[len(watched) + 1] = entry >> 16 if entry & 0xFFFF else 0
        if watched[len(watched)] == host_node or len(watched) == 127:
            break
    if not (watched or node.has((HEARTBEAT_CONSUMER, 1))):
        return False
    if HEARTBEAT_BASE + host_node in node.heard_ids:
        raise Refusal(
            f"would watch node {host_node} in 0x1016, but another device sends that heartbeat and would keep "
            "the watchdog quiet; set host_node to a number that no device on the bus has"
        )
    # A node refuses to watch the same producer twice.
    by_preference = sorted(
        watched, key=lambda subindex: (watched[subindex] != host_node, watched[subindex] != 0)
    )
    address = (HEARTBEAT_CONSUMER, next(iter(by_preference), 1))
    node.offer(address, U32, 0)  # It then waits for a first heartbeat, which only the loop sends.
    return node.offer(address, U32, host_node << 16 | watchdog_ms)


def _guard_life(node: Node, watchdog_ms: int) -> bool:
    """A node that sends heartbeats takes no part in guarding."""
    if not node.offer(LIFE_TIME_FACTOR, U8, 0):  # It then waits for a first request.
        return False
    node.offer(HEARTBEAT_TIME, U16, 0)
    return (
        not node.read(HEARTBEAT_TIME, U16)
        and node.offer(GUARD_TIME, U16, max(watchdog_ms // GUARD_TIMES_IN_LIFE, 1))
        and node.offer(LIFE_TIME_FACTOR, U8, GUARD_TIMES_IN_LIFE)
    )


def arm_watchdog(node: Node, host_node: int, watchdog_s: float, *, may_guard: bool = False) -> list[str]:
    """Arm each watchdog that the node has, and return their names. Their effect is for its profile to check.

    Life guarding costs two frames for each node, so it is the last resort. Its caller must send guard_request().
    """
    watchdog_ms, timer = max(round(1000 * watchdog_s), 1), (RPDO_PARAMETERS, EVENT_TIMER)
    armed = ["heartbeat"] if _watch_heartbeat(node, host_node, watchdog_ms) else []
    armed += ["RPDO timer"] if node.offer(timer, U16, watchdog_ms) else []
    if not armed and may_guard and _guard_life(node, watchdog_ms):
        armed, node.is_guarded = ["life guarding"], True
    if not armed:
        raise Refusal(
            f"keeps a watchdog of {watchdog_ms} ms neither in 0x1016, the heartbeat consumer, nor in 0x1400:5, "
            f"the RPDO timer{', nor in 0x100C, life guarding' if may_guard else ''}, so it would run on if the "
            "host died; check guard.watchdog_s against its manual, or use a drive or firmware that has one"
        )
    node.notes.append(f"watchdog by {' and '.join(armed)}")
    return armed


def _pdos(node: Node, first: int) -> Iterator[int]:
    """The first four PDOs that it has, those that follow without a gap, and any more that its file lists."""
    for index in count(first):
        if node.has((index, COB_ID)):
            yield index
        elif index >= first + N_PDOS - 1:
            break
        if index == first + MAPPING_OFFSET - 1:
            return
    yield from (i for i, sub in node.eds or () if sub == COB_ID and index < i < first + MAPPING_OFFSET)


def _switch_off(node: Node, index: int) -> bool:
    """Return whether the identifier says so. Where that is read-only, an empty mapping has the same effect."""
    cob_id = node.read((index, COB_ID), U32)
    return cob_id is None or bool(cob_id & PDO_OFF) or node.offer((index, COB_ID), U32, cob_id | PDO_OFF)


def _write_mapping(node: Node, mapping: int, entries: Sequence[int]) -> None:
    what, cure = (
        "a PDO mapping",
        "this driver needs PDOs that can be mapped; if they are short, give the key eds",
    )
    n_mapped = node.read((mapping, 0), U8)
    present = [node.read((mapping, subindex + 1), U32) for subindex in range(min(n_mapped or 0, 64))]
    if present == entries:
        return
    has_fixed_length = not node.offer((mapping, 0), U8, 0)
    padded = [*entries, *[0] * (len(present) - len(entries))] if has_fixed_length else entries
    for subindex, entry in enumerate(padded, start=1):
        node.set((mapping, subindex), U32, entry, what, cure)
    node.set((mapping, 0), U8, len(padded), f"the length of {what}", cure)


def _map(node: Node, index: int, message: Message, objects: Objects, kinds: Sequence[int]) -> None:
    what, cure = "a PDO's identifier", "this driver needs that PDO, at the identifier that CiA 301 gives it"
    cob_id = message.can_id | node.require((index, COB_ID), U32, what, cure) & NO_REMOTE_REQUEST
    if not any(node.offer((index, TRANSMISSION_TYPE), U8, kind) for kind in kinds):
        node.set((index, TRANSMISSION_TYPE), U8, kinds[0], "a PDO's transmission type", MAKERS_TOOL)
    if index >= TPDO_PARAMETERS and node.read((index, INHIBIT_TIME), U16):
        node.offer((index, INHIBIT_TIME), U16, 0)  # Some nodes apply it to synchronous PDOs too.
    entries = [mapping_entry(objects[field.quantity].address, field.width) for field in message.fields]
    _write_mapping(node, index + MAPPING_OFFSET, entries)
    node.offer((index, COB_ID), U32, cob_id)
    if (node.read((index, COB_ID), U32) or 0) & ~NO_REMOTE_REQUEST != message.can_id:
        node.set((index, COB_ID), U32, cob_id, what, cure)


def _set_services(node: Node) -> None:
    sync, emergency, wanted = (
        node.read(SYNC_COB_ID, U32),
        node.read(EMCY_COB_ID, U32),
        EMCY_BASE + node.number,
    )
    if sync is not None and sync & ~PDO_OFF != SYNC_ID and not node.offer(SYNC_COB_ID, U32, SYNC_ID):
        node.notes.append(f"0x1005 stays at {sync:#x}, so it may not answer the host's SYNC")
    if emergency is not None and emergency != wanted:
        node.offer(EMCY_COB_ID, U32, emergency | PDO_OFF)  # Only an unused identifier may change.
        if not node.offer(EMCY_COB_ID, U32, wanted):
            node.offer(EMCY_COB_ID, U32, emergency)
            node.notes.append(f"0x1014 stays at {emergency:#x}, so its emergencies may go unheard")
    if not node.is_guarded:
        node.offer(HEARTBEAT_TIME, U16, HEARTBEAT_PERIOD_MS)


def map_pdos(
    node: Node,
    objects: Objects,
    command: Message | None,
    feedback: Sequence[Message],
    command_types: Sequence[int] = PROMPTLY,
) -> None:
    """Map RPDO 1 and the first TPDOs, which answer each SYNC, and switch all others off."""
    _set_services(node)
    wanted = dict(enumerate(feedback, start=TPDO_PARAMETERS)) | (
        {RPDO_PARAMETERS: command} if command else {}
    )
    # Default mappings differ between vendors, and a forgotten one would load the bus or move the joint.
    for index in (*_pdos(node, RPDO_PARAMETERS), *_pdos(node, TPDO_PARAMETERS)):
        if not (
            _switch_off(node, index) or index in wanted or node.offer((index + MAPPING_OFFSET, 0), U8, 0)
        ):
            node.notes.append(f"the PDO of {index:#x} cannot be switched off")
    for index, message in wanted.items():
        with node.step():
            _map(node, index, message, objects, command_types if message is command else (ON_SYNC,))
