"""Reads a log, chunk by chunk, so that it needs neither much memory nor a finished file."""

import errno
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Literal

import numpy as np
import zstandard
from numpy.typing import NDArray

from hil.log import chunks, format
from hil.log.chunks import ChunkPlace, DamageError
from hil.log.rows import Rows

BLOCK_BYTES = 2**22  # Large enough for NumPy's calls to cost little, and small enough for any computer.


class Log:
    """A run's log. `log["position"]` is that signal in every cycle, and iterating gives the signals' names.

    Parameters
    ----------
    path : str or path
        An MCAP log, or the folder of a run. It need not be finished.
    salvage : bool, default False
        Read the sound chunks of a damaged log. Otherwise damage raises ValueError, on opening or on reading.

    Attributes
    ----------
    path : pathlib.Path
    signals : dict of str to Signal
        Each signal's units and the labels of its elements.
    about : dict
        The rig, the seed, the versions and the scheduling.
    condition : {"complete", "cut off", "salvaged"}
    n_cycles : int
    rate_hz : float
    """

    condition: Literal["complete", "cut off", "salvaged"]

    def __init__(self, path: str | os.PathLike[str], *, salvage: bool = False) -> None:
        self.path = format.log_at(Path(path))
        if self.path != Path(path) and not self.path.exists():
            reason = f"this folder has no {format.NAME_IN_FOLDER}; name a log, or the folder of one run"
            raise FileNotFoundError(errno.ENOENT, reason, os.fspath(path))
        self._places: list[ChunkPlace] = []
        with self._opened() as file:
            self.signals, self.about = format.from_metadata(chunks.read_metadata(file))
            self._dtype = format.cycle_dtype(self.signals)
            self._columns = format.columns_by_topic(self.signals)
            self.condition = "complete" if chunks.is_finished(file) else "cut off"
            found = list(chunks.find_chunks(file, self._dtype.itemsize))
            if salvage:
                self._salvage(file, found)
            else:
                for place in found:
                    if isinstance(place, DamageError):
                        raise place
                    self._places.append(place)
        self.n_cycles = sum(place.n_bytes for place in self._places) // self._dtype.itemsize
        self._ends = np.cumsum([place.n_bytes for place in self._places]) // self._dtype.itemsize

    def _salvage(self, file: BinaryIO, found: Sequence[ChunkPlace | DamageError]) -> None:
        decompressor, n_seen, has_gap = zstandard.ZstdDecompressor(), 0, False
        for place in (place for place in found if isinstance(place, ChunkPlace)):
            with suppress(DamageError):
                cycles = np.frombuffer(chunks.unpack(file, place, decompressor), self._dtype)
                has_gap |= not _comes_after(n_seen, cycles)
                n_seen += len(cycles)
                self._places.append(place)
        if has_gap or len(self._places) < len(found):
            self.condition = "salvaged"

    @contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        try:
            with self.path.open("rb") as file:
                yield file
        except DamageError as error:
            cure = "hil report and hil export read the sound part with --salvage (in Python, salvage=True)"
            raise ValueError(f"{self.path}: {error}; {cure}") from error
        except ValueError as error:
            raise ValueError(f"{self.path}: {error}") from error

    @property
    def rate_hz(self) -> float:
        return float(self.about["rig"]["rate_hz"])

    def _cycles(self) -> Iterator[NDArray[np.void]]:
        decompressor, n_seen = zstandard.ZstdDecompressor(), 0
        with self._opened() as file:
            for place in self._places:
                cycles = np.frombuffer(chunks.unpack(file, place, decompressor), self._dtype)
                if self.condition != "salvaged" and not _comes_after(n_seen, cycles):
                    raise DamageError(place.offset)
                n_seen += len(cycles)
                yield cycles

    def blocks(self) -> Iterator[Rows]:
        """All the cycles in order, a few megabytes at a time."""
        waiting: list[NDArray[np.void]] = []
        for cycles in self._cycles():
            waiting.append(cycles)
            if sum(each.nbytes for each in waiting) >= BLOCK_BYTES:
                yield self._rows(waiting)
                waiting = []
        if waiting:
            yield self._rows(waiting)

    def cycles(self, start: int, stop: int) -> Rows:
        """The cycles from number `start` up to `stop`. Only their part of the file is read."""
        first, last = np.searchsorted(self._ends, [start, stop - 1], "right")
        decompressor, skipped = zstandard.ZstdDecompressor(), self._ends[first - 1] if first else 0
        with self._opened() as file:
            unpacked = [chunks.unpack(file, place, decompressor) for place in self._places[first : last + 1]]
        rows = self._rows([np.frombuffer(each, self._dtype) for each in unpacked or [b""]])
        return rows.where(slice(start - skipped, stop - skipped))

    def _rows(self, pieces: Sequence[NDArray[np.void]]) -> Rows:
        table = np.empty((sum(map(len, pieces)), self._columns["/timing"].stop))
        for topic, own in self._columns.items():
            np.concatenate([cycles[topic]["values"] for cycles in pieces], out=table[:, own])
        return Rows(table, self.signals)

    def read(self, names: Iterable[str] | None = None) -> dict[str, NDArray[np.float64]]:
        """Read several signals in one pass through the file.

        Parameters
        ----------
        names : iterable of str, optional
            The signals. All of them, if left out.

        Returns
        -------
        dict of str to ndarray
            A scalar signal has a value for each cycle, and a vector a row.
        """
        empty, start = self._rows([np.zeros(0, self._dtype)]), 0
        names = [names] if isinstance(names, str) else self.signals if names is None else names
        arrays = {name: np.empty((self.n_cycles, *empty[name].shape[1:])) for name in names}
        for block in self.blocks():
            for name, array in arrays.items():
                array[start : start + block.n_cycles] = block[name]
            start += block.n_cycles
        return arrays

    def __getitem__(self, name: str) -> NDArray[np.float64]:
        return self.read([name])[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.signals)


def _comes_after(n_cycles: int, cycles: NDArray[np.void]) -> bool:
    return bool(cycles["/signals"]["sequence"][0] == n_cycles % 2**32)
