"""NumPy's .npz files. Arrays of objects are left alone, since unpickling runs code."""

import functools
import json
import math
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from hil.tables.arrays import REAL_KINDS, ArrayFile, Names, Numbers, decoding, names_in
from hil.tables.table import check_size

KIND = "a NumPy .npz file"
EXPORT_DESCRIPTION = "_about"  # where hil export keeps each signal's labels


@contextmanager
def open_npz(path: Path) -> Iterator[ArrayFile]:
    with path.open("rb") as stream:
        with decoding(KIND):
            file = _list_arrays(zipfile.ZipFile(stream))
        yield file


def _list_arrays(archive: zipfile.ZipFile) -> ArrayFile:
    file = ArrayFile()
    for name in (each.removesuffix(".npy") for each in archive.namelist() if each.endswith(".npy")):
        with archive.open(f"{name}.npy") as member:
            shape, dtype = _read_header(member)
        load = functools.partial(_load, archive, name, math.prod(shape) * max(1, dtype.itemsize // 8))
        if dtype.kind in REAL_KINDS:
            file.numbers[name] = Numbers(shape, load)
        elif dtype.names and not dtype.hasobject:
            load_records = functools.cache(load)
            for field in (each for each in dtype.names if dtype[each].base.kind in REAL_KINDS):
                pick = functools.partial(_pick, load_records, field)
                file.numbers[f"{name}/{field}"] = Numbers(shape + dtype[field].shape, pick, record=name)
        elif name == EXPORT_DESCRIPTION and dtype.kind == "U":
            for signal, about in json.loads(str(load())).get("signals", {}).items():
                file.texts[f"{signal}/labels"] = functools.partial(Names, [tuple(about["labels"])])
        elif dtype.kind in "SU":
            file.texts[name] = functools.partial(_load_names, load)
        elif dtype.hasobject:
            file.texts[name] = functools.partial(_refuse_objects, name)
    return file


def _read_header(member: IO[bytes]) -> tuple[tuple[int, ...], np.dtype[Any]]:
    npy = np.lib.format
    read = npy.read_array_header_1_0 if npy.read_magic(member) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read(member)
    return shape, dtype


def _load(archive: zipfile.ZipFile, name: str, n_values: int) -> NDArray[Any]:
    check_size(n_values)
    with decoding(KIND), archive.open(f"{name}.npy") as member:
        return np.lib.format.read_array(member, allow_pickle=False)


def _pick(load: Callable[[], NDArray[Any]], field: str) -> NDArray[Any]:
    return load()[field]


def _load_names(load: Callable[[], NDArray[Any]]) -> Names:
    return names_in(load())


def _refuse_objects(name: str) -> Names:
    raise ValueError(f"{name!r} holds pickled objects, which are never loaded; save it with dtype=str")
