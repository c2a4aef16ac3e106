"""Opens any file of named arrays, and gives it as a table whose matrices become NAME_1, NAME_2 and so on."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from hil.tables.arrays import ArrayFile, Numbers
from hil.tables.hdf5 import open_hdf5
from hil.tables.matlab import open_matlab
from hil.tables.npz import open_npz
from hil.tables.parquet import open_parquet
from hil.tables.table import Column, Table, check_size

OPENERS: dict[str, Callable[[Path], AbstractContextManager[ArrayFile]]] = {
    ".npz": open_npz,
    ".mat": open_matlab,
    **dict.fromkeys([".h5", ".hdf5", ".hdf"], open_hdf5),
    **dict.fromkeys([".parquet", ".pq"], open_parquet),
}


def read_arrays(path: Path) -> Table:
    with OPENERS[path.suffix.lower()](path) as file:
        arrays = {name: each for name, each in file.numbers.items() if len(each.long_axes) <= 2}
        if path.suffix.lower() == ".mat":  # Beside matrices, a struct holds settings.
            plain = {name: each for name, each in arrays.items() if "/" not in name}
            arrays = plain if any(each.long_axes for each in plain.values()) else arrays
        if not arrays:
            raise ValueError(" ".join(["it has no vector or matrix of real numbers.", *file.notes]))
        check_size(sum(math.prod(each.shape) for each in arrays.values()))
        return _table_of(arrays)


def _table_of(arrays: dict[str, Numbers]) -> Table:
    columns: list[Column] = []
    rate_hz = None
    for name, stored in arrays.items():
        array = stored.load().squeeze()
        if array.ndim == 0 and name.rpartition("/")[2].casefold() == "rate_hz":
            rate_hz = float(array)
        elif array.ndim == 1:
            field = name.removeprefix(f"{stored.record}/")
            columns.append(Column(field, array, stored.record or name))
        elif array.ndim == 2:
            # Samples outnumber signals, so the long side is time.
            signals = array.T if len(array) >= array.shape[1] else array
            check_size(0, len(columns) + len(signals))
            columns += [Column(f"{name}_{n}", signal, name) for n, signal in enumerate(signals, 1)]
    return Table(columns, rate_hz)
