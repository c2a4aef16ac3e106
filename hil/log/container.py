"""Lays out an indexed MCAP file.

The mcap library's own writer takes messages one at a time, holding the GIL, and keeps its index in memory,
where it grows with the run. This one takes whole chunks and keeps the index in a temporary file.
"""

import struct
import tempfile
import zlib
from collections.abc import Mapping
from typing import BinaryIO

import numpy as np
import zstandard
from mcap import records
from mcap.data_stream import RecordBuilder
from mcap.opcode import Opcode
from numpy.typing import NDArray

from hil.log import format
from hil.log.format import RECORD_HEAD_BYTES

CHANNELS = {topic: number for number, topic in enumerate(format.TOPICS, 1)}


def _encoded(*some: records.McapRecord) -> bytes:
    builder = RecordBuilder()
    for record in some:
        record.write(builder)
    return bytes(builder.end())


class Container:
    def __init__(self, file: BinaryIO, definitions: Mapping[str, bytes], metadata: dict[str, str]) -> None:
        """`definitions` has each topic's message definition."""
        self._file = file
        self._offset = self._crc = self._n_cycles = self._n_chunks = self._start_ns = self._end_ns = 0
        # The quickest, since it shares a computer with the loop.
        self._compressor = zstandard.ZstdCompressor(level=1)
        self._schemas = _encoded(
            *(records.Schema(n, definitions[t], "ros2msg", format.TOPICS[t]) for t, n in CHANNELS.items())
        )
        self._channels = _encoded(*(records.Channel(n, topic, "cdr", {}, n) for topic, n in CHANNELS.items()))
        self._put(
            format.MAGIC + _encoded(records.Header("ros2", "lwpr-hil")) + self._schemas + self._channels
        )
        start = self._put(_encoded(records.Metadata(format.METADATA_NAME, metadata)))
        self._metadata_index = records.MetadataIndex(start, self._offset - start, format.METADATA_NAME)
        file.flush()
        self._chunk_indexes = tempfile.TemporaryFile()  # noqa: SIM115

    def _put(self, data: bytes) -> int:
        """Return the place in the file where the data begins."""
        self._file.write(data)
        self._crc = zlib.crc32(data, self._crc)
        self._offset += len(data)
        return self._offset - len(data)

    def add_chunk(self, cycles: NDArray[np.void], times_ns: NDArray[np.int64]) -> None:
        """`cycles` is of format.cycle_dtype, and only its values need be filled in."""
        numbers = np.arange(len(cycles))
        indexes = np.zeros(len(CHANNELS), format.index_dtype(len(cycles)))
        indexes["opcode"], indexes["length"] = Opcode.MESSAGE_INDEX, indexes.itemsize - RECORD_HEAD_BYTES
        indexes["channel"], indexes["n_bytes"] = list(CHANNELS.values()), indexes["entries"][0].nbytes
        offsets = numbers * cycles.itemsize
        for (topic, channel), entries in zip(CHANNELS.items(), indexes["entries"], strict=True):
            messages = cycles[topic]
            messages["opcode"], messages["length"] = Opcode.MESSAGE, messages.itemsize - RECORD_HEAD_BYTES
            messages["channel"], messages["sequence"] = channel, (self._n_cycles + numbers) % 2**32
            messages["log_time"] = messages["publish_time"] = times_ns
            messages["cdr"] = format.CDR_HEADER
            entries[:, 0], entries[:, 1] = times_ns, offsets
            offsets += messages.itemsize

        data, start_ns, end_ns = cycles.tobytes(), int(times_ns[0]), int(times_ns[-1])
        chunk = records.Chunk(
            compression="zstd",
            data=self._compressor.compress(data),
            message_start_time=start_ns,
            message_end_time=end_ns,
            uncompressed_crc=zlib.crc32(data),
            uncompressed_size=len(data),
        )
        chunk_start = self._put(_encoded(chunk))
        index_start = self._put(indexes.tobytes())
        self._file.flush()
        chunk_index = records.ChunkIndex(
            chunk_length=index_start - chunk_start,
            chunk_start_offset=chunk_start,
            compression=chunk.compression,
            compressed_size=len(chunk.data),
            message_end_time=end_ns,
            message_index_length=indexes.nbytes,
            message_index_offsets={n: index_start + (n - 1) * indexes.itemsize for n in CHANNELS.values()},
            message_start_time=start_ns,
            uncompressed_size=len(data),
        )
        self._chunk_indexes.write(_encoded(chunk_index))
        self._start_ns, self._end_ns = self._start_ns if self._n_chunks else start_ns, end_ns
        self._n_cycles += len(cycles)
        self._n_chunks += 1

    def finish(self) -> None:
        self._put(_encoded(records.DataEnd(self._crc)))
        summary_start, self._crc = self._offset, 0
        statistics = records.Statistics(
            attachment_count=0,
            channel_count=len(CHANNELS),
            channel_message_counts=dict.fromkeys(CHANNELS.values(), self._n_cycles),
            chunk_count=self._n_chunks,
            message_count=len(CHANNELS) * self._n_cycles,
            message_end_time=self._end_ns,
            message_start_time=self._start_ns,
            metadata_count=1,
            schema_count=len(CHANNELS),
        )
        self._chunk_indexes.seek(0)
        groups = {
            Opcode.SCHEMA: [self._schemas],
            Opcode.CHANNEL: [self._channels],
            Opcode.STATISTICS: [_encoded(statistics)],
            Opcode.METADATA_INDEX: [_encoded(self._metadata_index)],
            Opcode.CHUNK_INDEX: iter(lambda: self._chunk_indexes.read(2**16), b""),
        }
        offsets = []
        for opcode, pieces in groups.items():
            start = self._offset
            for piece in pieces:
                self._put(piece)
            if self._offset > start:
                offsets.append(records.SummaryOffset(opcode, start, self._offset - start))
        offsets_start = self._put(_encoded(*offsets))
        # The footer's checksum is its last field, and covers those before it.
        self._put(_encoded(records.Footer(summary_start, offsets_start, 0))[:-4])
        self._put(struct.pack("<I", self._crc) + format.MAGIC)
        self._file.flush()

    def close(self) -> None:
        self._chunk_indexes.close()
