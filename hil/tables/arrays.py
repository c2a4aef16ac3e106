"""What a file of named arrays holds. Nothing is loaded before it is asked for, since most of a file may be unused."""

import importlib
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hil.tables.table import check_size

REAL_KINDS = "biuf"  # of NumPy's dtypes


class Numbers(NamedTuple):
    shape: tuple[int, ...]  # as stored, which may have axes of length one
    load: Callable[[], NDArray[Any]]
    units: tuple[str, ...] = ()  # none, one for all, or one for each column
    record: str = ""  # the array of records of which it is a field

    @property
    def long_axes(self) -> tuple[int, ...]:
        return tuple(length for length in self.shape if length != 1)


class Names(NamedTuple):
    """One list of names for the whole file, or one for each row, as in ROS messages."""

    lists: list[tuple[str, ...]]
    of_row: NDArray[np.integer[Any]] | None = None  # indices into `lists`


@dataclass
class ArrayFile:
    """Slashes in the keys lead into groups, structs and attributes."""

    numbers: dict[str, Numbers] = field(default_factory=dict)
    texts: dict[str, Callable[[], Names]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class MissingExtraError(ValueError):
    pass


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        library = module.partition(".")[0]
        raise MissingExtraError(f"reading it needs {library}: pip install 'lwpr-hil[{extra}]'") from error


@contextmanager
def decoding(kind: str, cure: str = "") -> Iterator[None]:
    # On a damaged file these decoders raise anything from zlib.error to IndexError.
    try:
        yield
    except MissingExtraError:
        raise
    except Exception as error:
        raise ValueError(f"cannot read it as {kind}: {error}{cure}") from error


def names_in(strings: Any) -> Names:
    """Of a string or an array of them. A matrix, or a vector with repeats, has names for each row."""
    array = np.asarray(strings)
    if array.dtype.kind != "U":
        decoded = [each.decode(errors="replace") if isinstance(each, bytes) else each for each in array.flat]
        array = np.array(decoded, str).reshape(array.shape)
    array = np.strings.strip(array.squeeze())
    if array.ndim == 0:
        return Names([_split_list(str(array))])
    if array.ndim == 1 and len(np.unique(array)) == len(array):
        return Names([tuple(array.tolist())])
    indices: dict[tuple[str, ...], int] = {}
    rows = map(tuple, array.reshape(len(array), -1).tolist())
    of_row = np.fromiter((indices.setdefault(row, len(indices)) for row in rows), np.int32)
    return Names(list(indices), of_row)


def _split_list(text: str) -> tuple[str, ...]:
    """A list in one string, as attributes and metadata hold it."""
    if text.startswith('["'):
        return tuple(map(str, json.loads(text)))
    return tuple(each.strip("[]'\" ") for each in re.split("[,;]", text))


def pad_rows(values: NDArray[Any], lengths: NDArray[Any]) -> NDArray[Any]:
    """Rows that lie end to end, as a matrix in which the shorter ones end in NaN."""
    width = int(lengths.max(initial=0))
    check_size(len(lengths) * width, width)
    if len(values) == len(lengths) * width:
        return values.reshape(len(lengths), width)
    matrix = np.full((len(lengths), width), np.nan)
    matrix[np.arange(width) < lengths[:, None]] = values
    return matrix
