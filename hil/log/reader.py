"""Reads a log from the front, chunk by chunk, so that it needs neither much memory nor a finished file."""

import json
import os
import struct
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import zstandard
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Chunk, McapRecord, Metadata
from mcap.stream_reader import StreamReader
from numpy.typing import NDArray

from hil.log import format
from hil.log.rows import Rows

MAX_RECORD_BYTES = 2**29
BLOCK_BYTES = 2**23
RECORD_HEAD = struct.Struct("<BQ")
PAYLOAD_START = RECORD_HEAD.size + 22 + len(format.CDR_HEADER)


class Log:
    """log["position"] is that signal in every cycle. `about` has the rig, the versions and the scheduling."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        found = next((r for r in self._records() if isinstance(r, Metadata | Chunk)), None)
        if not isinstance(found, Metadata) or found.name != format.METADATA_NAME:
            raise ValueError(f"{path} is not a log of lwpr-hil")
        try:
            self.about: dict[str, Any] = {
                k: json.loads(v) for k, v in found.metadata.items() if k != "signals"
            }
            is_newer = self.about["format"] > format.FORMAT
            self.signals = {} if is_newer else format.signals_from_json(found.metadata["signals"])
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"{path} is damaged: its list of signals cannot be read") from error
        if is_newer:
            raise ValueError(f"{path} has log format {self.about['format']}; upgrade lwpr-hil to read it")
        self._width = sum(len(signal.units) for signal in self.signals.values())

    def _records(self) -> Iterator[McapRecord]:
        # A run that was killed leaves a last record that is cut short.
        with self.path.open("rb") as file, suppress(McapError, struct.error, UnicodeDecodeError):
            yield from StreamReader(file, emit_chunks=True, record_size_limit=MAX_RECORD_BYTES).records

    def _payloads(self) -> Iterator[bytes]:
        """The two topics alternate, so their payloads laid end to end are the rows of the table."""
        decompressor = zstandard.ZstdDecompressor()
        for chunk in (record for record in self._records() if isinstance(record, Chunk)):
            if len(chunk.data) == 0:
                return
            try:
                with decompressor.stream_reader(chunk.data) as stream:
                    data = memoryview(stream.read(min(chunk.uncompressed_size, MAX_RECORD_BYTES)))
            except zstandard.ZstdError as error:
                raise ValueError(f"{self.path} is damaged: {error}") from error
            if len(data) < chunk.uncompressed_size:
                return
            if zlib.crc32(data) != chunk.uncompressed_crc:
                raise ValueError(f"{self.path} is damaged: a chunk fails its checksum")
            pieces, start = [], 0
            while start + RECORD_HEAD.size <= len(data):
                opcode, length = RECORD_HEAD.unpack_from(data, start)
                end = start + RECORD_HEAD.size + length
                if opcode == Opcode.MESSAGE:
                    pieces.append(data[start + PAYLOAD_START : end])
                start = end
            yield b"".join(pieces)

    def blocks(self) -> Iterator[Rows]:
        """All the cycles in order, a few megabytes at a time."""
        pending = bytearray()
        for payload in self._payloads():
            pending += payload
            if len(pending) >= BLOCK_BYTES:
                yield self._take_rows(pending)
        if len(pending) >= 8 * self._width:
            yield self._take_rows(pending)

    def _take_rows(self, pending: bytearray) -> Rows:
        n_bytes = len(pending) - len(pending) % (8 * self._width)
        table = np.frombuffer(pending[:n_bytes], "<f8").reshape(-1, self._width)
        del pending[:n_bytes]
        return Rows(table, self.signals)

    def read(self, names: Sequence[str] | None = None) -> dict[str, NDArray[np.float64]]:
        """Several signals, or all, in one pass through the file."""
        empty = Rows(np.zeros((0, self._width)), self.signals)
        parts = {name: [empty[name]] for name in (self.signals if names is None else names)}
        for block in self.blocks():
            for name, found in parts.items():
                found.append(block[name].copy())
        return {name: np.concatenate(parts.pop(name)) for name in list(parts)}

    def __getitem__(self, name: str) -> NDArray[np.float64]:
        return self.read([name])[name]
