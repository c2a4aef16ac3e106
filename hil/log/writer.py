"""Writes cycles to an MCAP file as they come, so that even SIGKILL costs less than the last second."""

import errno
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
from mcap.writer import Writer

from hil.core.loop import Loop
from hil.log import format
from hil.log.rows import Rows

CHUNK_S = 0.4
RECORD_OVERHEAD_BYTES = 35


class LogWriter:
    """A failing disk ends the log, never the run: `error` then says why, and `n_lost` counts the cycles."""

    def __init__(
        self, path: Path, loop: Loop, rate_hz: float, epoch_ns: int, about: Mapping[str, object]
    ) -> None:
        if path.is_file():
            with path.open("rb") as old:
                if old.read(len(format.MAGIC)) not in (b"", format.MAGIC):
                    raise FileExistsError(
                        errno.EEXIST, "it exists and is not a log; choose another name", str(path)
                    )
        self.error: OSError | None = None
        self.n_written = self.n_lost = 0
        self._epoch_ns = epoch_ns
        self._split = loop.first_timing_column
        self._file = path.open("wb")
        row_bytes = 8 * loop.signals.width + 2 * RECORD_OVERHEAD_BYTES
        self._writer = Writer(self._file, chunk_size=round(CHUNK_S * rate_hz) * row_bytes)
        self._writer.start(profile="ros2", library="lwpr-hil")
        signals = loop.signals.by_name.values()
        self._writer.add_metadata(
            format.METADATA_NAME,
            {
                "format": str(format.FORMAT),
                "signals": format.signals_to_json(signals),
                "devices": json.dumps(loop.signals.device_names),
                **{key: json.dumps(value) for key, value in about.items()},
            },
        )
        self._channels = []
        for (topic, name), is_timing in zip(format.TOPICS.items(), (False, True), strict=True):
            own = [signal for signal in signals if (signal.start >= self._split) == is_timing]
            schema = self._writer.register_schema(name, "ros2msg", format.message_definition(own))
            self._channels.append(self._writer.register_channel(topic, "cdr", schema))

    def __call__(self, rows: Rows) -> None:
        if self.error is None:
            try:
                self._write(rows)
                return
            except OSError as error:
                self.error = error
        self.n_lost += rows.n_cycles

    def _write(self, rows: Rows) -> None:
        add, (signals, timing) = self._writer.add_message, self._channels
        times_ns = (np.rint(1e9 * rows["time_s"]).astype(np.int64) + self._epoch_ns).tolist()
        table = rows.table.astype("<f8", copy=False)
        data, row_bytes, split = table.tobytes(), table.shape[1] * 8, 8 * self._split
        for number, time_ns in enumerate(times_ns):
            start, sequence = number * row_bytes, (self.n_written + number) % 2**32
            add(signals, time_ns, format.CDR_HEADER + data[start : start + split], time_ns, sequence)
            add(
                timing,
                time_ns,
                format.CDR_HEADER + data[start + split : start + row_bytes],
                time_ns,
                sequence,
            )
        self._file.flush()
        self.n_written += rows.n_cycles

    def fill_disk(self) -> None:
        """For the mock: from now on every write fails as on a full disk."""
        with Path("/dev/full").open("wb") as full:
            os.dup2(full.fileno(), self._file.fileno())

    def close(self) -> None:
        try:
            if self.error is None:
                self._writer.finish()  # type: ignore[no-untyped-call]
                self._file.flush()
        except OSError as error:
            self.error = error
        with suppress(OSError):
            self._file.close()
