"""HDF5 files, and MATLAB's version 7.3 among them. Nothing outside the file is ever opened."""

import functools
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hil.tables.arrays import REAL_KINDS, ArrayFile, Names, Numbers, decoding, import_extra, names_in
from hil.tables.table import MAX_COLUMNS, check_size

KIND = "an HDF5 file"
MATLAB_NUMBERS = {"double", "single", "logical"} | {
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}
MATLAB_OBJECTS_NOTE = (
    "MATLAB's tables, strings and other objects are not read: save them with table2struct(t, 'ToScalar', true) "
    "or cellstr."
)
OUTSIDE_NOTE = "Links to other files are not followed."
STRING_BYTES = 256  # of memory for a short string of variable length, while it is decoded


@contextmanager
def open_hdf5(path: Path) -> Iterator[ArrayFile]:
    h5py = import_extra("h5py", "hdf5")
    with decoding(KIND):
        root = h5py.File(path, "r")
    with root:
        file = ArrayFile()
        with decoding(KIND):
            for name, item in _walk(root, file):
                _add_attributes(file, name, item)
                if isinstance(item, h5py.Dataset):
                    _add_dataset(file, name, item)
        file.notes = list(dict.fromkeys(file.notes))
        yield file


def _walk(root: Any, file: ArrayFile) -> Iterator[tuple[str, Any]]:
    """Through hard links alone, since a soft one may lead through an external one."""
    import h5py

    found, seen = [("", root)], {root.id}
    for name, item in found:
        if isinstance(item, h5py.Dataset) and _lies_outside(item):
            file.notes.append(OUTSIDE_NOTE)
            continue
        if "MATLAB_sparse" in item.attrs:
            continue
        yield name, item
        for key in item if isinstance(item, h5py.Group) else ():
            link = item.get(key, getlink=True)
            if isinstance(link, h5py.ExternalLink):
                file.notes.append(OUTSIDE_NOTE)
            # MATLAB keeps the contents of its cells and objects under names such as #refs#.
            elif isinstance(link, h5py.HardLink) and key[0] != "#" and (child := item[key]).id not in seen:
                seen.add(child.id)
                found.append((f"{name}/{key}".lstrip("/"), child))
            if len(found) > MAX_COLUMNS:
                raise ValueError(f"it has more than the limit of {MAX_COLUMNS:,} groups and datasets")


def _lies_outside(dataset: Any) -> bool:
    return bool(dataset.external or dataset.is_virtual)


def _add_attributes(file: ArrayFile, name: str, item: Any) -> None:
    import h5py

    for key in item.attrs:
        attribute, path = item.attrs.get_id(key), f"{name}/{key}".lstrip("/")
        if h5py.check_string_dtype(attribute.dtype):
            file.texts[path] = functools.partial(_load_attribute, item, key)


def _load_attribute(item: Any, key: str) -> Names:
    with decoding(KIND):
        return names_in(item.attrs[key])


def _add_dataset(file: ArrayFile, name: str, dataset: Any) -> None:
    import h5py

    if not dataset.size or dataset.attrs.get("MATLAB_empty"):
        return
    matlab_class = names_in(dataset.attrs.get("MATLAB_class", "")).lists[0][0]
    stated = (
        file.texts[key]
        for word in ("units", "unit", "Units", "Unit")
        if (key := f"{name}/{word}") in file.texts
    )
    units = _units(next(stated, None))
    if matlab_class in ("char", "cell"):
        file.texts[name] = functools.partial(_load_matlab_strings, dataset)
    elif matlab_class and matlab_class not in MATLAB_NUMBERS:
        file.notes.append(MATLAB_OBJECTS_NOTE)
        file.texts[name] = functools.partial(_refuse_object, name)
    elif h5py.check_string_dtype(dataset.dtype):
        file.texts[name] = functools.partial(_load_strings, dataset)
    elif matlab_class and dataset.dtype.kind in REAL_KINDS:  # MATLAB stores columns where HDF5 has rows.
        file.numbers[name] = Numbers(dataset.shape[::-1], lambda: _load(dataset).T)
    elif dataset.dtype.kind in REAL_KINDS:
        file.numbers[name] = Numbers(dataset.shape, functools.partial(_load, dataset), units)
    elif not matlab_class:
        for field in dataset.dtype.names or ():
            if (kind := dataset.dtype[field]).base.kind in REAL_KINDS:
                load = functools.partial(_load, dataset, field)
                file.numbers[f"{name}/{field}"] = Numbers(dataset.shape + kind.shape, load, record=name)
            elif h5py.check_string_dtype(kind.base):
                file.texts[f"{name}/{field}"] = functools.partial(_load_strings, dataset, field)


def _units(load: Callable[[], Names] | None) -> tuple[str, ...]:
    if load is None:
        return ()
    lists, of_row = load()
    return lists[0] if of_row is None else tuple(lists[index][0] for index in of_row)


def _load(dataset: Any, field: str = "") -> NDArray[Any]:
    check_size(dataset.size * (math.prod(dataset.dtype[field].shape) if field else 1))
    with decoding(KIND):
        return np.asarray(dataset.fields(field)[()] if field else dataset[()])


def _load_strings(dataset: Any, field: str = "") -> Names:
    check_size(dataset.size * max(STRING_BYTES, dataset.dtype.itemsize) // 8)
    return names_in(_load(dataset, field))


def _load_matlab_strings(dataset: Any) -> Names:
    def rows(characters: Any) -> list[str]:
        if _lies_outside(characters) or characters.attrs.get("MATLAB_class") not in (b"char", "char"):
            raise ValueError(f"{dataset.name} is neither a char array nor a cell array of char vectors")
        return [row.astype("<u2").tobytes().decode("utf-16-le") for row in _load(characters).T]

    with decoding("a MATLAB file"):
        if dataset.dtype.kind != "O":
            return names_in(rows(dataset))
        check_size(0, dataset.size)
        cells = _load(dataset).T
        return names_in(np.reshape([rows(dataset.file[each])[0] for each in cells.flat], cells.shape))


def _refuse_object(name: str) -> Names:
    raise ValueError(f"{name!r} is a MATLAB object, which is not read; save cellstr of it")
