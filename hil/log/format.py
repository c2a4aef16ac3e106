"""What a log holds.

Each cycle is one message on each of two topics, in ROS 2's CDR encoding, which Foxglove and PlotJuggler read.
Every field is a float64, so a message is four header bytes and then a piece of the signal table as it stands.
"""

import json
from collections.abc import Iterable
from dataclasses import asdict

from hil_drivers.signal_info import Signal

FORMAT = 1
METADATA_NAME = "lwpr-hil"
MAGIC = b"\x89MCAP0\r\n"
CDR_HEADER = b"\x00\x01\x00\x00"  # Little-endian.
# Only the second differs between two runs on the virtual clock.
TOPICS = {"/signals": "lwpr_hil/msg/Signals", "/timing": "lwpr_hil/msg/Timing"}


def message_definition(signals: Iterable[Signal]) -> bytes:
    sizes = {signal.name: f"[{len(signal.labels)}]" if signal.labels else "" for signal in signals}
    return "".join(f"float64{size} {name}\n" for name, size in sizes.items()).encode()


def signals_to_json(signals: Iterable[Signal]) -> str:
    return json.dumps([asdict(signal) for signal in signals])


def signals_from_json(text: str) -> dict[str, Signal]:
    return {
        entry["name"]: Signal(
            entry["name"], int(entry["start"]), tuple(entry["units"]), tuple(entry["labels"])
        )
        for entry in json.loads(text)
    }
