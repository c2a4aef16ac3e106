"""MATLAB files. Version 7.3 is HDF5, and SciPy reads the earlier ones."""

import functools
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from hil.tables.arrays import REAL_KINDS, ArrayFile, Numbers, decoding, names_in
from hil.tables.hdf5 import MATLAB_NUMBERS, MATLAB_OBJECTS_NOTE, open_hdf5
from hil.tables.table import check_size

KIND = "a MATLAB file"
HDF5_VERSION = 2  # as SciPy numbers version 7.3


@contextmanager
def open_matlab(path: Path) -> Iterator[ArrayFile]:
    from scipy.io import matlab

    with path.open("rb") as stream, decoding(KIND):
        file = None if matlab.matfile_version(stream)[0] == HDF5_VERSION else _load_variables(stream)
    if file:
        yield file
    else:
        with open_hdf5(path) as file:
            yield file


def _load_variables(stream: BinaryIO) -> ArrayFile:
    from scipy.io import matlab

    listed = matlab.whosmat(stream)
    shapes = {
        name: shape for name, shape, kind in listed if kind in {*MATLAB_NUMBERS, "char", "cell", "struct"}
    }
    check_size(sum(map(math.prod, shapes.values())))
    file = ArrayFile(notes=[MATLAB_OBJECTS_NOTE] if any(kind == "opaque" for *_, kind in listed) else [])
    variables = matlab.loadmat(stream, variable_names=list(shapes))
    for name in shapes:
        _add(file, name, variables[name])
    return file


def _add(file: ArrayFile, name: str, value: NDArray[Any]) -> None:
    if type(value) is not np.ndarray:  # a sparse matrix, a function handle or an object
        file.notes += [] if MATLAB_OBJECTS_NOTE in file.notes else [MATLAB_OBJECTS_NOTE]
    elif value.dtype.kind in REAL_KINDS:
        file.numbers[name] = Numbers(value.shape, lambda: value)
    elif value.dtype.names:
        for field in value.dtype.names:
            parts = list(value[field].flat)
            if len(parts) == 1:
                _add(file, f"{name}/{field}", parts[0])
            # An array of structs has one for each sample.
            elif len({(type(part), part.shape, part.dtype.kind) for part in parts}) == 1:
                _add(file, f"{name}/{field}", np.stack(parts))
    elif (strings := _strings(value)) is not None:
        file.texts[name] = functools.partial(names_in, strings)


def _strings(value: NDArray[Any]) -> NDArray[np.str_] | None:
    """Of a char array, or of a cell array of char vectors."""
    if value.dtype.kind == "U":
        return value
    if value.dtype.kind == "O" and all(
        np.size(each) == 1 and np.asarray(each).dtype.kind == "U" for each in value.flat
    ):
        return np.array([each.item() for each in value.flat], str).reshape(value.shape)
    return None
