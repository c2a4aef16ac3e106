"""What a log holds.

Each cycle is one message on each of two topics, in ROS 2's CDR encoding, which Foxglove and PlotJuggler read.
Every field is a float64, so a message is four header bytes and then a piece of the signal table as it stands.
All cycles take the same number of bytes, so NumPy packs and unpacks a whole chunk at one stroke.
"""

import json
import re
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from hil_drivers.signal_info import Signal

FORMAT = 1
METADATA_NAME = "lwpr-hil"
NAME_IN_FOLDER = "log.mcap"
MAGIC = b"\x89MCAP0\r\n"
CDR_HEADER = b"\x00\x01\x00\x00"  # Little-endian.
# Only the second differs between two runs on the virtual clock.
TOPICS = {"/signals": "lwpr_hil/msg/Signals", "/timing": "lwpr_hil/msg/Timing"}
FIRST_TIMING_SIGNAL = "wake_us"
MAX_CHUNK_BYTES = 2**24  # A reader refuses more, so a damaged length cannot take all its memory.

RECORD_HEAD = [("opcode", "u1"), ("length", "<u8")]
RECORD_HEAD_BYTES = np.dtype(RECORD_HEAD).itemsize
MESSAGE_HEAD = [("channel", "<u2"), ("sequence", "<u4"), ("log_time", "<u8"), ("publish_time", "<u8")]


def log_at(path: Path) -> Path:
    """A run's folder stands for its log."""
    return path / NAME_IN_FOLDER if path.is_dir() else path


def columns_by_topic(signals: Mapping[str, Signal]) -> dict[str, slice]:
    split = signals[FIRST_TIMING_SIGNAL].start
    width = sum(len(signal.units) for signal in signals.values())
    return dict(zip(TOPICS, (slice(0, split), slice(split, width)), strict=True))


def cycle_dtype(signals: Mapping[str, Signal]) -> np.dtype[np.void]:
    """One cycle as it lies in a chunk: an MCAP message record for each topic."""
    return np.dtype(
        [
            (topic, [*RECORD_HEAD, *MESSAGE_HEAD, ("cdr", "V4"), ("values", "<f8", (own.stop - own.start,))])
            for topic, own in columns_by_topic(signals).items()
        ]
    )


def index_dtype(n_cycles: int) -> np.dtype[np.void]:
    """The MCAP message index that follows a chunk, once for each topic."""
    return np.dtype([*RECORD_HEAD, ("channel", "<u2"), ("n_bytes", "<u4"), ("entries", "<u8", (n_cycles, 2))])


def message_definition(signals: Iterable[Signal]) -> bytes:
    sizes = {signal.name: f"[{len(signal.labels)}]" if signal.labels else "" for signal in signals}
    return "".join(f"float64{size} {name}\n" for name, size in sizes.items()).encode()


def to_metadata(signals: Mapping[str, Signal], about: Mapping[str, object]) -> dict[str, str]:
    entries = {"format": FORMAT, "signals": [asdict(signal) for signal in signals.values()], **about}
    texts = {key: json.dumps(value) for key, value in entries.items()}
    return texts | {"crc32": _checksum(texts)}


def from_metadata(metadata: Mapping[str, str]) -> tuple[dict[str, Signal], dict[str, Any]]:
    texts = dict(metadata)
    if texts.pop("crc32", None) != _checksum(texts):
        raise ValueError("it is damaged: the description of its signals fails its checksum")
    about = {key: json.loads(text) for key, text in texts.items()}
    if about["format"] > FORMAT:
        raise ValueError(f"it has log format {about['format']}; upgrade lwpr-hil to read it")
    signals = {
        entry["name"]: Signal(entry["name"], entry["start"], tuple(entry["units"]), tuple(entry["labels"]))
        for entry in about.pop("signals")
    }
    # These names become file names and column headings.
    if not all(re.fullmatch(r"[a-z][a-z0-9_]*", name) for name in signals):
        raise ValueError("it has a signal whose name is not lower_case_with_underscores")
    return signals, about


def _checksum(texts: Mapping[str, str]) -> str:
    """MCAP has none for metadata until the file is finished."""
    return str(zlib.crc32("".join(key + texts[key] for key in sorted(texts)).encode()))
