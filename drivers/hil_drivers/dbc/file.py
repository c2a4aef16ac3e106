"""Finds messages and signals in a DBC file."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from hil_drivers.canbus.message import Field, Quantity

if TYPE_CHECKING:
    from cantools.database import can as dbc

MAX_DBC_BYTES = 16 * 2**20  # Far beyond a drive's file, so that a wrong one is refused before it is parsed.
MAX_NAMES_LISTED = 20  # A file may have hundreds, which would bury the error.


@lru_cache(maxsize=8)
def _parse(text: str, path: Path) -> "dict[str, dbc.Message]":
    import cantools.database  # Slow to import, and most rigs have no DBC file.

    database = cantools.database.Database(strict=False)  # A maker's file may have flaws in other messages.
    try:
        database.add_dbc_string(text)
    except Exception as error:  # Its parser and its checks share no base class.
        raise ValueError(f"{path} is not a valid DBC file: {error}") from error
    return {message.name: message for message in database.messages}


def find_message(path: Path, name: str) -> "dbc.Message":
    if path.stat().st_size > MAX_DBC_BYTES:
        raise ValueError(f"{path} is larger than {MAX_DBC_BYTES // 2**20} MiB")
    messages = _parse(path.read_text(encoding="utf-8-sig", errors="replace"), path)
    if name not in messages:
        names = sorted(messages, key=lambda other: other.lower() != name.lower())[:MAX_NAMES_LISTED]
        more = " and more" if len(messages) > len(names) else ""
        raise ValueError(f"{path} has no message {name!r}; it has {', '.join(names) or 'none'}{more}")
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


def page_of(message: "dbc.Message", names: Iterable[str], chosen: dict[str, int]) -> dict[str, int] | None:
    """`chosen`, with the raw value of every multiplexer on which these signals depend. None if they conflict."""
    signals, page = {signal.name: signal for signal in message.signals}, dict(chosen)
    waiting = [name for name in names if name in signals]
    while waiting:
        signal = signals.pop(waiting.pop(), None)  # Each once, so that a file with a cycle of them ends.
        if signal and signal.multiplexer_signal and signal.multiplexer_ids:
            if (
                page.setdefault(signal.multiplexer_signal, min(signal.multiplexer_ids))
                not in signal.multiplexer_ids
            ):
                return None
            waiting.append(signal.multiplexer_signal)
    return page
