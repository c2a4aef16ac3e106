"""Configures CANopen drives by SDO before the loop starts. Nothing here enables one."""

import logging
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import can
import canopen
from canopen.pdo import PdoMap

from hil_drivers.canbus.message import Message, Traffic
from hil_drivers.canbus.transport import SocketBus
from hil_drivers.canopen.dictionary import DEVICE_TYPE, EVENT_TIMER, HEARTBEAT_TIME, PDO_OFF, load_dictionary
from hil_drivers.canopen.profiles import HEARTBEAT_PERIOD_MS, PROFILES, objects_of
from hil_drivers.canopen.settings import CanopenSettings
from hil_drivers.errors import DeviceError

ON_ARRIVAL, ON_SYNC = 255, 1
SDO_TIMEOUT_S = 1.0  # Drives answer in milliseconds, but the host may be busy and an adapter slow.
MODE_POLL_S = 0.01  # A drive takes some of its own cycles to change mode, and each look loads the bus.

# canopen takes every PDO over eight bytes for a mistake. The link's plan allows them only on CAN FD.
logging.getLogger("canopen.pdo.base").addFilter(lambda record: "Max size of PDO" not in str(record.msg))


class _DataOnly(can.Listener):
    """Error frames carry identifiers that look like SYNC or EMCY."""

    def __init__(self, network: canopen.Network) -> None:
        self.network = network

    def on_message_received(self, msg: can.Message) -> None:
        if not (msg.is_error_frame or msg.is_remote_frame or msg.is_extended_id):
            with suppress(Exception):  # A malformed frame must not end the listening thread.
                self.network.notify(msg.arbitration_id, msg.data, msg.timestamp)

    def on_error(self, exc: Exception) -> None:
        """A dead link shows as a failed transfer, which is where it is reported."""


class _NotKeptError(Exception):
    """A drive took a setting without an error, yet does not have it."""


@contextmanager
def master_on(wire: socket.socket) -> Iterator[canopen.Network]:
    with SocketBus(wire) as bus:
        network = canopen.Network(bus)
        # Stopping waits for this timeout, once for each drive.
        notifier = can.Notifier(bus, [_DataOnly(network)], timeout=0.002)
        try:
            yield network
        finally:
            notifier.stop()


@contextmanager
def talking_to(network: canopen.Network, joint: str, drive: CanopenSettings) -> Iterator[canopen.RemoteNode]:
    """Yield the node once its type is confirmed, and put a name and a cure on whatever fails."""
    where = f"{joint} (node {drive.node} on {drive.link})"
    node = canopen.RemoteNode(drive.node, load_dictionary(drive))
    network.add_node(node)
    node.sdo.RESPONSE_TIMEOUT = SDO_TIMEOUT_S
    try:
        found = int.from_bytes(node.sdo.upload(DEVICE_TYPE, 0)[:2], "little")
        # The same control word means "run" in one profile and something else in the other.
        if found != PROFILES[drive.profile].device_type:
            raise DeviceError(f"{where} is a CiA {found} device, not {drive.profile}; check node and profile")
        yield node
    except _NotKeptError as error:
        raise DeviceError(f"{where} {error}") from None
    except canopen.SdoAbortedError as error:
        raise DeviceError(
            f"{where} refused a setting: {error}. Compare objects and sdo with the drive's manual"
        ) from error
    except KeyError as error:
        raise DeviceError(f"{where}: its EDS file lacks an object that set-up needs: {error}") from error
    except (canopen.SdoCommunicationError, can.CanError) as error:
        raise DeviceError(
            f"{where} does not answer ({error}); check its power, node number, bit rate and termination"
        ) from error


def _set_modes(node: canopen.RemoteNode, drive: CanopenSettings) -> None:
    """In another mode, enabling it could send the joint to a stored position at full force."""
    profile = PROFILES[drive.profile]
    settings = [((index, 0), bytes([mode])) for index, mode in profile.modes.items()]
    settings += [(e.address, e.value.to_bytes(e.width // 8, "little", signed=e.signed)) for e in drive.sdo]
    for address, data in settings:
        node.sdo.download(*address, data)
    give_up_s = time.monotonic() + SDO_TIMEOUT_S
    for index, display in profile.mode_displays.items():
        wanted = dict(settings)[index, 0][0]  # The rig may have chosen a vendor's own mode.
        while (shown := node.sdo.upload(display, 0)[0]) != wanted:
            if time.monotonic() > give_up_s:
                raise _NotKeptError(
                    f"shows mode {shown} in {display:#x}, not {wanted}; check that it has that mode"
                )
            time.sleep(MODE_POLL_S)


def _map(pdo: PdoMap, drive: CanopenSettings, message: Message, kind: int, timer_ms: int | None) -> None:
    entries = [objects_of(drive)[field.quantity] for field in message.fields]
    pdo.clear()
    for entry in entries:
        pdo.add_variable(*entry.address)
    pdo.cob_id, pdo.enabled, pdo.trans_type, pdo.event_timer = message.can_id, True, kind, timer_ms
    pdo.save()
    # canopen passes over what an EDS file calls read-only, and pads a mapping of fixed length with zeros.
    kept = [pdo.map_array[number].raw for number in range(1, int(pdo.map_array[0].raw) + 1)]
    if [entry for entry in kept if entry] != [entry.mapping_entry for entry in entries]:
        raise _NotKeptError(
            f"did not keep the mapping of PDO {message.can_id:#x}, so its frames would be misread; "
            "this driver needs a drive whose PDOs can be mapped"
        )
    if timer_ms is not None and pdo.com_record[EVENT_TIMER].raw != timer_ms:
        raise _NotKeptError("did not keep its command watchdog, so it would run on if the host died")


def _map_pdos(node: canopen.RemoteNode, drive: CanopenSettings, traffic: Traffic, watchdog_ms: int) -> None:
    # Default mappings differ between vendors, and a forgotten one would load the bus or move the joint.
    for pdo in (*node.rpdo.values(), *node.tpdo.values()):
        with suppress(canopen.SdoAbortedError):  # The drive may have fewer PDOs.
            pdo.com_record[1].raw |= PDO_OFF
    _map(node.rpdo[1], drive, traffic.command, ON_ARRIVAL, watchdog_ms)
    for number, message in enumerate(traffic.feedback, start=1):
        _map(node.tpdo[number], drive, message, ON_SYNC, None)


def configure(
    network: canopen.Network, joint: str, drive: CanopenSettings, traffic: Traffic, watchdog_s: float
) -> None:
    """Clear the drive's fault, set its mode, map its PDOs and arm its watchdog. It stays disabled."""
    profile, watchdog_ms = PROFILES[drive.profile], round(1000 * watchdog_s)
    control = objects_of(drive)["control_word"]
    with talking_to(network, joint, drive) as node:
        node.nmt.state = "PRE-OPERATIONAL"
        for word in profile.reset_words:
            node.sdo.download(*control.address, word.to_bytes(control.width // 8, "little"))
        _set_modes(node, drive)
        node.sdo.download(HEARTBEAT_TIME, 0, HEARTBEAT_PERIOD_MS.to_bytes(2, "little"))
        _map_pdos(node, drive, traffic, watchdog_ms)
        node.nmt.state = "OPERATIONAL"


def describe(network: canopen.Network, joint: str, drive: CanopenSettings) -> tuple[bool, str]:
    """Read, and only read, what the loop will need. Return whether the drive is ready, and what it said."""
    profile = PROFILES[drive.profile]
    with talking_to(network, joint, drive) as node:
        status, count = (
            int.from_bytes(node.sdo.upload(*entry.address)[: entry.width // 8], "little", signed=entry.signed)
            for entry in (objects_of(drive)["status_word"], objects_of(drive)["position"])
        )
    position = count * drive.position_scale + drive.position_offset
    report = f"CiA {profile.device_type}, status {status:#06x}, position {position:.4f}"
    if any(status & step.mask == step.state for step in profile.steps):
        return True, report
    return False, f"{report}; it is in a fault state, which the next run resets if the cause is gone"
