"""Writes cycles to an MCAP file as they come, so that even SIGKILL costs less than the last second."""

import logging
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from hil.log import format
from hil.log.container import Container
from hil.log.ownership import new_log_file
from hil.log.rows import Rows
from hil_drivers.signal_info import Signal

CHUNK_S = 0.4  # A killed run loses this and one drain of the recorder. Shorter chunks compress less well.


class LogWriter:
    """A failing disk ends the log, never the run: `error` then says why, and `n_lost` counts the cycles.

    A log that was at `path` is moved to `earlier_log`.
    """

    def __init__(
        self,
        path: Path,
        signals: Mapping[str, Signal],
        rate_hz: float,
        epoch_ns: int,
        about: Mapping[str, object],
    ) -> None:
        self.error: OSError | None = None
        self.n_lost = 0
        self._path = path
        self._epoch_ns = epoch_ns
        self._columns = format.columns_by_topic(signals)
        dtype = format.cycle_dtype(signals)
        capacity = min(round(CHUNK_S * rate_hz), format.MAX_CHUNK_BYTES // dtype.itemsize)
        self._cycles, self._times_ns = np.zeros(capacity, dtype), np.zeros(capacity, np.int64)
        self._n_waiting = 0
        definitions = {
            topic: format.message_definition(s for s in signals.values() if own.start <= s.start < own.stop)
            for topic, own in self._columns.items()
        }
        with ExitStack() as files:
            self._file, self.earlier_log = files.enter_context(new_log_file(path))
            self._container = Container(self._file, definitions, format.to_metadata(signals, about))
            files.callback(self._container.close)
            self._files = files.pop_all()

    def __call__(self, rows: Rows) -> None:
        while rows.n_cycles:
            taken = rows.where(slice(len(self._cycles) - self._n_waiting))
            room = slice(self._n_waiting, self._n_waiting + taken.n_cycles)
            for topic, own in self._columns.items():
                self._cycles[topic]["values"][room] = taken.table[:, own]
            self._times_ns[room] = np.rint(1e9 * taken["time_s"]).astype(np.int64) + self._epoch_ns
            self._n_waiting = room.stop
            # A loop that misses many deadlines takes longer to fill its chunk.
            waited_s = 1e-9 * (self._times_ns[room.stop - 1] - self._times_ns[0])
            if self._n_waiting == len(self._cycles) or waited_s >= CHUNK_S:
                self._write_chunk()
            rows = rows.where(slice(taken.n_cycles, None))

    def _write_chunk(self) -> None:
        n_cycles, self._n_waiting = self._n_waiting, 0
        if n_cycles and self.error is None:
            try:
                self._container.add_chunk(self._cycles[:n_cycles], self._times_ns[:n_cycles])
                return
            except OSError as error:
                self.error = error
        self.n_lost += n_cycles

    def fileno(self) -> int:
        return self._file.fileno()

    def close(self) -> None:
        self._write_chunk()
        try:
            if self.error is None:
                self._container.finish()
        except OSError as error:
            self.error = error
        try:
            self._files.close()
        except OSError as error:  # A network file system reports a full disk only now.
            self.error = self.error or error
        if self.error:
            logging.getLogger(__name__).warning("the log %s ends early: %s", self._path, self.error.strerror)
