"""Makes a log of any length from a short run, by repeating the cycles in which its task ran."""

from contextlib import closing
from pathlib import Path

import numpy as np

import hil
from hil.log.rows import Rows
from hil.log.writer import LogWriter


def stretch_log(short: hil.Log, path: Path, seconds: float) -> None:
    """Chunks are compressed one by one, so the repetition makes the file neither smaller nor quicker to read."""
    whole = Rows(np.concatenate([rows.table for rows in short.blocks()]), short.signals)
    rows = whole.where(whole["mode"] == hil.Mode.RUNNING)
    n_cycles, lap_s = round(seconds * short.rate_hz), rows.n_cycles / short.rate_hz
    with closing(LogWriter(path, short.signals, short.rate_hz, 0, short.about)) as writer:
        for start in range(0, n_cycles, rows.n_cycles):
            writer(rows.where(slice(n_cycles - start)))
            for clock in ("time_s", "sampled_at_s"):
                rows[clock][:] += lap_s
    if writer.error:
        raise writer.error
