"""Streams a log's signals into CSV or NPZ."""

import fnmatch
import json
import re
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from pydantic_core import to_json

from hil.log.reader import Log
from hil.log.rows import Rows
from hil_drivers.signal_info import Signal
from lwpr_c.files import atomic_write

Writer = Callable[[Path, Log, list[Signal], Iterable[Rows]], int]


def choose_signals(log: Log, patterns: str) -> list[Signal]:
    """Time comes first, whether it was asked for or not."""
    names = ["time_s"]
    for pattern in filter(None, map(str.strip, patterns.lower().split(","))):
        if not (found := fnmatch.filter(log.signals, pattern)):
            raise ValueError(f"no signal matches {pattern!r}; there are {', '.join(log.signals)}")
        names += found
    return [log.signals[name] for name in dict.fromkeys(names)]


def cycles_between(blocks: Iterable[Rows], start_s: float, end_s: float) -> Iterator[Rows]:
    is_empty = True
    for rows in blocks:
        first, last = np.searchsorted(rows["time_s"], (start_s, end_s))
        if first < last:
            is_empty = False
            yield rows.where(slice(first, last))
        if last < rows.n_cycles:
            break
    if is_empty:
        raise ValueError(f"no cycle lies between {start_s:g} and {end_s:g} s")


def write_csv(path: Path, log: Log, signals: list[Signal], blocks: Iterable[Rows]) -> int:
    # Each heading begins with a letter and holds no separator or quote, so no spreadsheet takes it for a formula.
    headings = [re.sub(r"[^\w./-]", "_", name) for signal in signals for name in signal.element_names]
    n_rows = 0
    with atomic_write(path) as file:
        file.write(",".join(headings).encode() + b"\n")
        for rows in blocks:
            # This encoder finds the shortest exact digits ten times faster than Python's own.
            text = to_json(
                np.column_stack([rows[s.name] for s in signals]).tolist(), inf_nan_mode="constants"
            )
            # A spreadsheet would read -Infinity as a formula, and reads -1e999 as text or as a number.
            file.write(text[2:-2].replace(b"],[", b"\n").replace(b"Infinity", b"1e999") + b"\n")
            n_rows += rows.n_cycles
    return n_rows


def write_npz(path: Path, log: Log, signals: list[Signal], blocks: Iterable[Rows]) -> int:
    """An archive is written one array at a time and the log is read row by row, so arrays wait on the disk."""
    n_rows = 0
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive, ExitStack() as stack:
        spools = {signal: stack.enter_context(tempfile.TemporaryFile(dir=path.parent)) for signal in signals}
        for rows in blocks:
            for signal, spool in spools.items():
                spool.write(rows[signal.name].astype("<f8", order="C").tobytes())
            n_rows += rows.n_cycles
        for signal, spool in spools.items():
            shape = (n_rows, len(signal.labels)) if signal.labels else (n_rows,)
            with archive.open(f"{signal.name}.npy", "w", force_zip64=True) as member, spool:
                np.lib.format.write_array_header_1_0(
                    member, {"descr": "<f8", "fortran_order": False, "shape": shape}
                )
                spool.seek(0)
                shutil.copyfileobj(spool, member, 2**20)
        described = {signal.name: {"labels": signal.labels, "units": signal.units} for signal in signals}
        with archive.open("_about.npy", "w") as member:
            np.save(member, json.dumps(log.about | {"signals": described}), allow_pickle=False)
    return n_rows


WRITERS: dict[str, Writer] = {"csv": write_csv, "npz": write_npz}
