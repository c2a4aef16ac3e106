"""Finds and checks a log's chunks from the front, so that the file need not be finished.

Every length is stored twice or follows from another, which is how damage is told from a file that ends early.
"""

import io
import mmap
import os
import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import zstandard
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Chunk, Metadata
from mcap.stream_reader import StreamReader

from hil.log import format

MAX_PREAMBLE_BYTES = 2**22  # Four times the largest rig file, whose content is most of it.
CHUNK_HEAD = struct.Struct("<BQ16xQI8sQ")
COMPRESSION, COMPRESSION_AT = b"\x04\0\0\0zstd", 37
DATA_END = struct.pack("<BQ", Opcode.DATA_END, 4)


class DamageError(ValueError):
    def __init__(self, offset: int) -> None:
        super().__init__(f"it is damaged at byte {offset:,}")


class ChunkPlace(NamedTuple):
    offset: int
    n_stored_bytes: int
    n_bytes: int
    crc: int


def read_metadata(file: BinaryIO) -> dict[str, str]:
    """Leaves the file at the first chunk."""
    preamble = file.read(MAX_PREAMBLE_BYTES)
    if not preamble:
        raise ValueError("it is empty")
    if not format.MAGIC.startswith(preamble[: len(format.MAGIC)]):
        raise ValueError("it is not an MCAP log")
    stream = io.BytesIO(preamble)
    try:
        records = StreamReader(stream, emit_chunks=True).records
        found = next((record for record in records if isinstance(record, Metadata | Chunk)), None)
    except (McapError, struct.error, ValueError, OverflowError) as error:
        raise ValueError("it is damaged or cut off before its first cycle") from error
    if not isinstance(found, Metadata) or found.name != format.METADATA_NAME:
        raise ValueError("it was not written by lwpr-hil, or another tool has rewritten it")
    file.seek(stream.tell())
    return found.metadata


def is_finished(file: BinaryIO) -> bool:
    size = os.fstat(file.fileno()).st_size
    return os.pread(file.fileno(), len(format.MAGIC), size - len(format.MAGIC)) == format.MAGIC


def find_chunks(file: BinaryIO, cycle_bytes: int) -> Iterator[ChunkPlace | DamageError]:
    """All the whole chunks from here on. After damage it goes on at whatever next looks like a chunk."""
    offset, size, must_end_well = file.tell(), os.fstat(file.fileno()).st_size, is_finished(file)
    while len(head := os.pread(file.fileno(), CHUNK_HEAD.size, offset)) == CHUNK_HEAD.size:
        if head.startswith(DATA_END):
            return
        opcode, length, n_bytes, crc, compression, n_stored_bytes = CHUNK_HEAD.unpack(head)
        n_cycles, odd_bytes = divmod(n_bytes, cycle_bytes)
        is_chunk = (
            opcode == Opcode.CHUNK and compression == COMPRESSION and 0 < n_bytes <= format.MAX_CHUNK_BYTES
        )
        end = offset + CHUNK_HEAD.size + n_stored_bytes
        if not is_chunk or odd_bytes or end != offset + format.RECORD_HEAD_BYTES + length:
            yield DamageError(offset)
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                offset = content.find(COMPRESSION, offset + COMPRESSION_AT + 1) - COMPRESSION_AT
            if offset < 0:
                return
        elif end > size:
            break
        else:
            yield ChunkPlace(offset, n_stored_bytes, n_bytes, crc)
            offset = end + len(format.TOPICS) * format.index_dtype(n_cycles).itemsize
    if must_end_well:
        yield DamageError(min(offset, size))


def unpack(file: BinaryIO, place: ChunkPlace, decompressor: zstandard.ZstdDecompressor) -> bytes:
    stored = os.pread(file.fileno(), place.n_stored_bytes, place.offset + CHUNK_HEAD.size)
    try:
        # The frame's own word on its size decides how much memory is taken.
        data = (
            decompressor.decompress(stored) if zstandard.frame_content_size(stored) == place.n_bytes else None
        )
    except zstandard.ZstdError as error:
        raise DamageError(place.offset) from error
    if data is None or zlib.crc32(data) != place.crc:
        raise DamageError(place.offset)
    return data
