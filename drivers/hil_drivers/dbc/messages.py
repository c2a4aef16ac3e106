"""Compiles the messages of a DBC file for one drive."""

import re
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from hil_drivers.canbus.codec import pack, unpack
from hil_drivers.canbus.message import EXTENDED_ID, Field, Message, Quantity, Traffic
from hil_drivers.dbc.settings import DbcSettings

if TYPE_CHECKING:
    from cantools.database import can as dbc

MAX_DBC_BYTES = 16 * 2**20  # Far beyond a drive's file, so that a wrong one is refused before it is parsed.
MAX_NAMES_LISTED = 20  # A file may have hundreds, which would bury the error.
# Units that drives use and joints do not, in lower case. A Windows file's ° is read as U+FFFD.
NEEDS_A_SCALE = re.compile(
    r"°|\ufffd|%|deg(ree)?s?|revs?|rot|turns?|counts?|ticks?|[cm]m|mrad|m?a|amps?|[ckm]n.?m?|n.?[cm]m"
)


@lru_cache(maxsize=8)
def _parse(text: str, path: Path) -> "dict[str, dbc.Message]":
    import cantools.database  # Slow to import, and most rigs have no DBC file.

    database = cantools.database.Database(strict=False)  # A maker's file may have flaws in other messages.
    try:
        database.add_dbc_string(text)
    except Exception as error:  # Its parser and its checks share no base class.
        raise ValueError(f"{path} is not a valid DBC file: {error}") from error
    return {message.name: message for message in database.messages}


def _find_message(path: Path, name: str) -> "dbc.Message":
    if path.stat().st_size > MAX_DBC_BYTES:
        raise ValueError(f"{path} is larger than {MAX_DBC_BYTES // 2**20} MiB")
    messages = _parse(path.read_text(encoding="utf-8-sig", errors="replace"), path)
    if name not in messages:
        names = sorted(messages, key=lambda other: other.lower() != name.lower())[:MAX_NAMES_LISTED]
        more = " and more" if len(messages) > len(names) else ""
        raise ValueError(f"{path} has no message {name!r}; it has {', '.join(names) or 'none'}{more}")
    if messages[name].is_multiplexed():
        raise ValueError(f"message {name!r} is multiplexed; describe the one page in use as a plain message")
    return messages[name]


def signal_field(message: "dbc.Message", name: str, quantity: Quantity) -> Field:
    signal = next((signal for signal in message.signals if signal.name == name), None)
    if signal is None:
        names = ", ".join(signal.name for signal in message.signals)
        raise ValueError(f"message {message.name!r} has no signal {name!r}; it has {names}")
    if signal.scale == 0:
        raise ValueError(f"signal {name!r} has a factor of zero")
    field = Field(
        quantity,
        start_bit=signal.start,
        width=signal.length,
        signed=signal.is_signed,
        big_endian=signal.byte_order == "big_endian",
        is_float=signal.is_float,
        scale=signal.scale,
        offset=signal.offset,
    )
    if signal.minimum is None or signal.maximum is None:
        return field
    low, high = sorted((limit - signal.offset) / signal.scale for limit in (signal.minimum, signal.maximum))
    low, high = max(low, field.raw_range[0]), min(high, field.raw_range[1])
    if low > high:
        raise ValueError(f"the range of signal {name!r} lies outside what its bits can hold")
    return replace(field, limits=(low, high))


def _with_value(template: bytes, field: Field, value: float) -> bytes:
    return pack(Message(0, template, (field,), is_fd=True), {field.quantity: value})


def _in_joint_units(message: "dbc.Message", name: str, quantity: Quantity, drive: DbcSettings) -> Field:
    field = signal_field(message, name, quantity)
    if quantity == "status_word":
        return replace(field, scale=1.0, offset=0.0)
    key, offset = ("position_scale", drive.position_offset) if quantity == "position" else ("torque_scale", 0)
    scale, unit = getattr(drive, key), (message.get_signal_by_name(name).unit or "").strip()
    if key not in drive.model_fields_set and NEEDS_A_SCALE.fullmatch(unit.lower()):
        raise ValueError(f"signal {name!r} is in {unit}; set {key} to what one of those is in SI units")
    return replace(field, scale=field.scale * scale, offset=field.offset * scale + offset)


def _can_id(message: "dbc.Message", number: int) -> int:
    if number >= (2**29 if message.is_extended_frame else 2**11):
        raise ValueError(f"identifier {number:#x} is too large for message {message.name!r}")
    return number | (EXTENDED_ID if message.is_extended_frame else 0)


def _template(source: "dbc.Message", drive: DbcSettings) -> bytes:
    """Zero bits need not mean zero: in some drives they ask for full speed backwards."""
    from cantools.database.errors import Error

    try:
        source.refresh(strict=True)
    except Error as error:
        raise ValueError(f"{drive.dbc}: {error}") from error
    if drive.signals["setpoint"] in drive.constants:
        raise ValueError(f"constants.{drive.signals['setpoint']}: this signal is the setpoint; remove it")
    others = [signal.name for signal in source.signals if signal.name != drive.signals["setpoint"]]
    template = bytes(source.length)
    for name, value in (dict.fromkeys(others, 0.0) | drive.constants).items():
        field = signal_field(source, name, "setpoint")
        (low, high), rounding = field.value_range, abs(field.scale) / 2
        if not low - rounding <= value <= high + rounding:
            raise ValueError(f"constants.{name}: give it a value from {low:g} to {high:g}, not {value:g}")
        template = _with_value(template, field, value)
    return template


def _command(drive: DbcSettings) -> Message:
    source = _find_message(drive.dbc, drive.command)
    setpoint = _in_joint_units(source, drive.signals["setpoint"], "setpoint", drive)
    can_id = _can_id(source, source.frame_id + drive.node)
    command = Message(can_id, _template(source, drive), (setpoint,), is_fd=source.is_fd)
    for special in map(bytes.fromhex, (drive.enable_frame, drive.disable_frame)):
        values = unpack(command, command.can_id, special)
        if values and pack(command, values) == special and special != pack(command, {"setpoint": 0}):
            raise ValueError(f"an ordinary command could equal the special frame {special.hex(' ')}")
    return command


def _feedback(drive: DbcSettings) -> Message:
    source = _find_message(drive.dbc, drive.feedback)
    names = drive.signals
    fields = tuple(
        _in_joint_units(source, name, quantity, drive)
        for quantity, name in names.items()
        if quantity != "node" and quantity != "setpoint"
    )
    template, selector, number = bytes(source.length), b"", source.frame_id + drive.node
    if "node" in names:  # All drives answer under one identifier and name themselves inside.
        field = replace(signal_field(source, names["node"], "status_word"), scale=1, offset=0, limits=None)
        if drive.node >= 2**field.width:
            raise ValueError(f"node {drive.node} does not fit in the signal {names['node']!r}")
        selector = _with_value(template, replace(field, signed=True), -1)
        template, number = _with_value(template, replace(field, signed=False), drive.node), source.frame_id
    can_id = _can_id(source, number if drive.feedback_id is None else drive.feedback_id)
    return Message(can_id, template, fields, is_fd=source.is_fd, selector=selector)


def dbc_traffic(drive: DbcSettings) -> Traffic:
    for needed in ("setpoint", "position"):
        if needed not in drive.signals:
            raise ValueError(f"signals needs an entry for {needed!r}")
    traffic = Traffic(_command(drive), (_feedback(drive),))
    status = traffic.field("status_word")
    if drive.fault_bits >> (status.width if status else 0):
        raise ValueError("fault_bits could never be seen; signals needs a status_word that holds them all")
    payloads = (drive.enable_frame, drive.disable_frame, *(data for _, data in drive.setup_frames))
    is_classic = not traffic.command.is_fd and len(traffic.command.template) <= 8
    if is_classic and any(len(bytes.fromhex(payload)) > 8 for payload in payloads):
        raise ValueError("its command is a classic frame, so its other frames take at most 8 bytes")
    return traffic
