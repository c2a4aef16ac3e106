"""Named arrays as columns. A list of names labels a matrix, and each row may have a list of its own."""

import functools
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hil.recordings.channels import NEUTRAL, Quantity, quantity_of, split_words
from hil.recordings.source import Columns, Source
from hil.recordings.times import is_time
from hil.tables.arrays import ArrayFile, Names, Numbers
from hil.tables.headings import name_key, words
from hil.tables.sheet import bare_sheet
from hil.tables.table import check_size

# The names of what holds names, best first.
NAME_KEYS = (
    *("jointnames", "jointname", "name", "names", "joints", "joint", "fieldname"),
    *("columns", "columnnames", "labels"),
)
_NUMBERED = re.compile(r"(?P<stem>.*?[a-zA-Z])[._\[]?(?P<number>\d+)\]?")


class _Column(NamedTuple):
    heading: str
    array: str
    places: NDArray[np.intp]  # in a row of the array, for each of its lists of names, or -1 if that lacks it


def source_of_arrays(file: ArrayFile) -> Source:
    _gather_numbered(file)
    arrays = {name: each for name, each in file.numbers.items() if len(each.long_axes) in (1, 2)}
    lengths = {each.long_axes[0] for name, each in arrays.items() if is_time(name.rpartition("/")[2])}
    shapes = {name: _rows_first(each.long_axes, lengths) for name, each in arrays.items()}
    load_names = functools.cache(lambda key: file.texts[key]())
    labels = {name: _find_names(name, shapes[name], list(file.texts), load_names) for name in arrays}
    check_size(0, sum(width for _, width in shapes.values() if width < max(lengths, default=0)))
    columns = [
        each for name in arrays for each in _columns(name, arrays[name], shapes[name][1], labels[name])
    ]
    check_size(0, len(columns))

    def read(clocks: list[int], others: list[int]) -> Columns:
        chosen = {index: columns[index] for index in clocks + others}
        check_size(sum(shapes[column.array][0] for column in chosen.values()))
        found: Columns = {}
        for name in dict.fromkeys(column.array for column in chosen.values()):
            matrix = _load_rows_first(name, arrays[name], shapes[name], labels[name])
            found |= {
                n: _pick(matrix, each, labels[name]) for n, each in chosen.items() if each.array == name
            }
        return found

    lists = [
        names.lists for name, names in labels.items() if names and quantity_of(name) == Quantity.POSITION
    ]
    joints = list(dict.fromkeys(joint for each in lists for names in each for joint in names))
    return Source(bare_sheet([column.heading for column in columns]), read, joints or None, file.notes)


def _gather_numbered(file: ArrayFile) -> None:
    """Where the file has names, make name0, name1 a list of them, and position0, position1 a matrix."""
    for stem, keys in _numbered_runs(list(file.texts)).items():
        if _holds_names(stem):
            file.texts[stem] = functools.partial(_join_names, [file.texts.pop(key) for key in keys])
    if any(map(_holds_names, file.texts)):
        vectors = [name for name, each in file.numbers.items() if len(each.long_axes) == 1]
        for stem, keys in _numbered_runs(vectors).items():
            if quantity_of(stem) and stem not in file.numbers:
                parts = [file.numbers.pop(key) for key in keys]
                units = tuple("".join(part.units[:1]) for part in parts)
                shape = (parts[0].long_axes[0], len(parts))
                file.numbers[stem] = Numbers(shape, functools.partial(_join_vectors, parts), units)


def _numbered_runs(keys: list[str]) -> dict[str, list[str]]:
    runs: dict[str, dict[int, str]] = {}
    for match in filter(None, map(_NUMBERED.fullmatch, keys)):
        runs.setdefault(match["stem"], {})[int(match["number"])] = match[0]
    return {
        stem: [run[number] for number in sorted(run)]
        for stem, run in runs.items()
        if min(run) <= 1 and max(run) - min(run) + 1 == len(run) and words(stem)[-1] != "joint"
    }


def _join_vectors(parts: list[Numbers]) -> NDArray[Any]:
    return np.column_stack([part.load().squeeze() for part in parts])


def _join_names(loaders: list[Callable[[], Names]]) -> Names:
    parts = [load() for load in loaders]
    columns = [part.of_row for part in parts if part.of_row is not None]
    if len(columns) < len(parts):
        return Names([tuple(part.lists[0][0] for part in parts)])
    codes, of_row = np.unique(np.column_stack(columns), axis=0, return_inverse=True)
    lists = [
        tuple(name for part, n in zip(parts, row, strict=True) for name in part.lists[n]) for row in codes
    ]
    return Names(lists, of_row.ravel())


def _leaf_key(path: str) -> str:
    return name_key(words(path.rpartition("/")[2]))


def _holds_names(key: str) -> bool:
    return _leaf_key(key) in NAME_KEYS


def _rows_first(long_axes: tuple[int, ...], time_lengths: set[int]) -> tuple[int, int]:
    """The rows are along the axis that is as long as the time, or else along the longer."""
    first, second = (*long_axes, 1)[:2]
    is_transposed = first not in time_lengths and (second in time_lengths or second > first)
    return (second, first) if is_transposed else (first, second)


def _find_names(
    array: str, shape: tuple[int, int], keys: list[str], load: Callable[[str], Names]
) -> Names | None:
    """The nearest list that fits the array: among its attributes, beside it, above it, or anywhere."""

    def distance(key: str) -> tuple[int, int]:
        group = key.rpartition("/")[0]
        is_above = not group or f"{array}/".startswith(f"{group}/")
        return -len(group) if is_above else 1, NAME_KEYS.index(_leaf_key(key))

    n_rows, width = shape
    if (items := array.removesuffix("_values") + "_items") in keys:  # as pandas stores a table
        return load(items)
    is_of_joints = quantity_of(array) and (width > 1 or _is_bare_quantity(array))
    misfit = ""
    for key in sorted(filter(_holds_names, keys), key=distance):
        is_own, is_near = key.rpartition("/")[0] == array, distance(key)[0] <= 0
        if not (is_own or is_of_joints or (is_near and width > 1)):
            break
        lists, of_row = names = load(key)
        if of_row is None and len(lists[0]) == width:
            return names
        if of_row is not None and len(of_row) == n_rows and is_of_joints:
            return names
        if of_row is None and is_near and min(len(lists[0]), width) > 1:
            misfit = misfit or f"{key!r} has {len(lists[0])} names, but {array!r} has {width} columns"
    # Its columns must not be taken in the robot's order when the file hints at another.
    if misfit and _is_bare_quantity(array) and quantity_of(array) == Quantity.POSITION:
        raise ValueError(misfit)
    return None


def _is_bare_quantity(array: str) -> bool:
    """Unlike elbow_position or tool_position."""
    return len(set(split_words(array.rpartition("/")[2])) - NEUTRAL) == 1


def _columns(array: str, stored: Numbers, width: int, names: Names | None) -> Iterator[_Column]:
    def with_unit(heading: str, place: int) -> str:
        units = stored.units
        unit = units[place] if len(units) == width > place else units[0] if len(set(units)) == 1 else ""
        return f"{heading} ({unit.partition(' since ')[0]})" if unit else heading

    if names is None:
        for place in range(width):
            heading = f"{array}_{place + 1}" if width > 1 else array
            yield _Column(with_unit(heading, place), array, np.array([place]))
        return
    labels = dict.fromkeys(label for each in names.lists for label in each)
    check_size(len(labels) * len(names.lists), len(labels))
    for label in labels:
        places = np.array([each.index(label) if label in each else -1 for each in names.lists])
        # A table's own name says nothing of its columns.
        heading = (
            f"{array}/{label}" if quantity_of(array) else f"{array.rpartition('/')[0]}/{label}".lstrip("/")
        )
        yield _Column(with_unit(heading, places.max()), array, places)


def _load_rows_first(name: str, stored: Numbers, shape: tuple[int, int], names: Names | None) -> NDArray[Any]:
    array = stored.load().squeeze()
    matrix = array.reshape(len(array), -1) if len(array) == shape[0] else array.T
    if matrix.shape != shape and (names is None or names.of_row is None):
        raise ValueError(f"the rows of {name!r} differ in length, and the file has no names for each row")
    return matrix


def _pick(matrix: NDArray[Any], column: _Column, names: Names | None) -> NDArray[Any]:
    if len(column.places) == 1 and column.places[0] < matrix.shape[1]:
        return matrix[:, column.places[0]]
    places = column.places[names.of_row] if names and names.of_row is not None else column.places
    rows = np.flatnonzero((places >= 0) & (places < matrix.shape[1]))
    values = np.full(len(matrix), np.nan)
    values[rows] = matrix[rows, places[rows]]
    return values
