"""NumPy and MATLAB files: named arrays, whose columns become NAME_1, NAME_2 and so on."""

import math
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from hil.tables.table import Column, Table, check_size

MATLAB_NUMBERS = {"double", "single", "logical"} | {
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}


def read_npz(path: Path) -> Table:
    arrays = {}
    n_values = 0
    with path.open("rb") as file, _decoding("NumPy .npz"), zipfile.ZipFile(file) as archive:
        for name in archive.namelist():
            if not name.endswith(".npy"):
                continue
            with archive.open(name) as member:
                shape, dtype = _read_header(member)
                if _is_real(dtype):
                    n_values += math.prod(shape) * len(dtype.names or "1")
                    check_size(n_values)
                    member.seek(0)
                    arrays[name.removesuffix(".npy")] = np.lib.format.read_array(member, allow_pickle=False)
    return _table_of(arrays)


def read_mat(path: Path) -> Table:
    from scipy.io import matlab

    with path.open("rb") as file, _decoding("MATLAB"):
        if matlab.matfile_version(file)[0] == 2:
            raise ValueError("version 7.3 is not supported; in MATLAB, save it again with '-v7'")
        shapes = {name: shape for name, shape, kind in matlab.whosmat(file) if kind in MATLAB_NUMBERS}
        if not shapes:
            raise ValueError(
                "it has no numeric variable; save a struct's fields with save(file, '-struct', name)"
            )
        check_size(sum(map(math.prod, shapes.values())))
        variables = matlab.loadmat(file, variable_names=list(shapes))
    return _table_of({name: variables[name] for name in shapes if _is_real(variables[name].dtype)})


@contextmanager
def _decoding(kind: str) -> Iterator[None]:
    # On a damaged file these decoders raise anything from zlib.error to IndexError.
    try:
        yield
    except Exception as error:
        raise ValueError(f"cannot read it as a {kind} file: {error}") from error


def _read_header(member: IO[bytes]) -> tuple[tuple[int, ...], np.dtype[Any]]:
    npy = np.lib.format
    read = npy.read_array_header_1_0 if npy.read_magic(member) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read(member)
    return shape, dtype


def _is_real(dtype: np.dtype[Any]) -> bool:
    return all(dtype[name].kind in "biuf" for name in dtype.names) if dtype.names else dtype.kind in "biuf"


def _table_of(arrays: Mapping[str, NDArray[Any]]) -> Table:
    columns: list[Column] = []
    rate_hz = None
    for name, stored in arrays.items():
        array = stored.squeeze()
        if array.dtype.names:
            columns += [Column(field, array[field], name) for field in array.dtype.names if array.ndim == 1]
        elif array.ndim == 0 and name.casefold() == "rate_hz":
            rate_hz = float(array)
        elif array.ndim == 1:
            columns.append(Column(name, array, name))
        elif array.ndim == 2:
            # Samples outnumber signals, so the long side is time.
            signals = array.T if len(array) >= array.shape[1] else array
            check_size(0, len(columns) + len(signals))
            columns += [Column(f"{name}_{n}", signal, name) for n, signal in enumerate(signals, 1)]
    return Table(columns, rate_hz)
