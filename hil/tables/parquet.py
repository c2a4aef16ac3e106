"""Parquet files. A column of lists is a matrix, and the fields of a struct are columns."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hil.tables.arrays import ArrayFile, Names, Numbers, decoding, import_extra, names_in, pad_rows
from hil.tables.table import check_size

KIND = "a Parquet file"
BATCH_ROWS = 2**15  # Arrow's copy of a batch stays at a few megabytes.
BUFFER_BYTES = 2**20  # Without one, Arrow reads a whole row group of a column at once.
PANDAS_INDEX = "__index_level_0__"


@contextmanager
def open_parquet(path: Path) -> Iterator[ArrayFile]:
    parquet = import_extra("pyarrow.parquet", "parquet")
    with path.open("rb") as stream:
        with decoding(KIND):
            source = parquet.ParquetFile(stream, buffer_size=BUFFER_BYTES, pre_buffer=False)
            check_size(source.metadata.num_rows, source.metadata.num_columns)
            file = ArrayFile()
            for key, text in (source.schema_arrow.metadata or {}).items():
                file.texts[key.decode(errors="replace")] = functools.partial(names_in, text)
            for field in source.schema_arrow:
                _add_field(file, source, (field.name,), field)
        yield file


def _add_field(file: ArrayFile, source: Any, path: tuple[str, ...], field: Any) -> None:
    from pyarrow import types

    name, kind, n_rows = "/".join(path), field.type, source.metadata.num_rows
    item = kind.value_type if _is_list(kind) else kind
    item = item.value_type if types.is_dictionary(item) else item
    metadata = field.metadata or {}
    units = tuple(metadata[key].decode() for key in (b"unit", b"units") if key in metadata)[:1]
    load = functools.partial(_load_numbers, source, path)
    if types.is_struct(kind):
        for child in kind:
            _add_field(file, source, (*path, child.name), child)
    elif types.is_string(item) or types.is_large_string(item):
        file.texts[name] = functools.partial(_load_names, source, path)
    elif types.is_timestamp(kind) or types.is_duration(kind):
        file.numbers["time" if name == PANDAS_INDEX else name] = Numbers((n_rows,), load, (kind.unit,))
    elif name != PANDAS_INDEX and (
        types.is_integer(item) or types.is_floating(item) or types.is_boolean(item)
    ):
        shape = (n_rows, _longest_list(source, path)) if _is_list(kind) else (n_rows,)
        file.numbers[name] = Numbers(shape, load, units)


def _is_list(kind: Any) -> bool:
    from pyarrow import types

    return bool(types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind))


def _batches(source: Any, path: tuple[str, ...]) -> Iterator[Any]:
    # The footer counts the values, so a small file that unpacks to gigabytes is refused unread.
    leaves = [n for n, leaf in enumerate(source.reader.column_paths) if tuple(leaf[: len(path)]) == path]
    groups = map(source.metadata.row_group, range(source.metadata.num_row_groups))
    check_size(sum(group.column(leaf).num_values for group in groups for leaf in leaves))
    for batch in source.iter_batches(BATCH_ROWS, columns=[path[0]], use_threads=False):
        array = batch.column(path[0])
        for child in path[1:]:
            array = array.flatten()[array.type.get_field_index(child)]
        yield array


def _lengths(lists: Any) -> NDArray[np.int64]:
    return np.asarray(lists.value_lengths().fill_null(0), np.int64)


def _longest_list(source: Any, path: tuple[str, ...]) -> int:
    """In the first batch that has any."""
    return next(filter(None, (int(_lengths(lists).max(initial=0)) for lists in _batches(source, path))), 0)


def _load_numbers(source: Any, path: tuple[str, ...]) -> NDArray[Any]:
    """Nulls become NaN. Whole numbers stay exact, since they may be nanoseconds since 1970."""
    from pyarrow import types

    pieces, flat, lengths = [], bytearray(), []
    with decoding(KIND):
        for array in _batches(source, path):
            if _is_list(array.type):
                flat += array.flatten().cast("float64", safe=False).to_numpy(zero_copy_only=False).tobytes()
                lengths.append(_lengths(array))
            else:
                is_exact = types.is_temporal(array.type) or types.is_integer(array.type)
                plain = array.cast("int64" if is_exact else "float64")
                pieces.append(plain.to_numpy(zero_copy_only=False).copy())
    if lengths:
        return pad_rows(np.frombuffer(flat), np.concatenate(lengths))
    return np.concatenate(pieces) if pieces else np.empty(0)


def _load_names(source: Any, path: tuple[str, ...]) -> Names:
    from pyarrow import compute, list_, string

    indices: dict[tuple[str, ...], int] = {}
    of_row = [np.empty(0, np.int32)]
    with decoding(KIND):
        for array in _batches(source, path):
            joined = compute.binary_join(array.cast(list_(string())), "\n") if _is_list(array.type) else array
            coded = joined.cast(string()).fill_null("").dictionary_encode()
            lists = [tuple(text.splitlines()) for text in coded.dictionary.to_pylist()]
            codes = np.array([indices.setdefault(names, len(indices)) for names in lists], np.int32)
            of_row.append(codes[coded.indices.to_numpy()])
    return Names(list(indices), np.concatenate(of_row))
