"""Gathers JointState messages, each of which has its own names and may leave out any of its arrays."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hil.tables.arrays import ArrayFile, Names, Numbers, pad_rows
from hil.tables.table import check_size

FIELDS = ("position", "velocity", "effort")
MAX_LAYOUTS = 50_000  # Seven joints have 5,040 orders.


class Layout(NamedTuple):
    names: tuple[str, ...]
    has: tuple[bool, ...]  # each of the FIELDS


class Messages:
    """Numbers are kept end to end in byte arrays, which grow without a copy."""

    def __init__(self, clocks: Sequence[str]) -> None:
        self._layouts: dict[Layout, int] = {}
        self._lengths: list[list[int]] = []  # of each layout's fields
        self._codes = bytearray()
        self._clocks = {heading: bytearray() for heading in clocks}
        self._fields = {field: bytearray() for field in FIELDS}

    @property
    def layouts(self) -> list[Layout]:
        return list(self._layouts)

    def code(self, layout: Layout) -> int:
        if layout not in self._layouts:
            if len(self._layouts) == MAX_LAYOUTS:
                raise ValueError(f"its messages have more than the limit of {MAX_LAYOUTS:,} lists of names")
            self._layouts[layout] = len(self._layouts)
            self._lengths.append([len(layout.names) * has for has in layout.has])
        return self._layouts[layout]

    def add(self, codes: NDArray[np.int32], times: NDArray[Any], values: NDArray[np.float64]) -> None:
        """`times` is messages × clocks. `values` has each message's fields, end to end."""
        self._codes += codes.tobytes()
        for store, column in zip(self._clocks.values(), times.T, strict=True):
            store += column.astype(np.longdouble).tobytes()
        used, inverse = np.unique(codes, return_inverse=True)
        lengths = np.array([self._lengths[code] for code in used], int).reshape(-1, len(FIELDS))[inverse]
        field_of_value = np.repeat(np.tile(np.arange(len(FIELDS)), len(codes)), lengths.ravel())
        for index, store in enumerate(self._fields.values()):
            store += values[field_of_value == index].tobytes()
        check_size(sum(map(len, self._fields.values())) // 8 + len(self._codes))

    def as_arrays(self, units: Sequence[str] = ("", "", "")) -> ArrayFile:
        """Each array can be loaded once: its memory goes with it."""
        if not self._codes:
            raise ValueError("it has no JointState message")
        codes, lengths = np.frombuffer(self._codes, np.int32), np.array(self._lengths, np.int32)
        names = Names([layout.names for layout in self._layouts], codes)
        file = ArrayFile(texts={"name": lambda: names})

        def load_clock(heading: str) -> NDArray[Any]:
            return np.frombuffer(self._clocks.pop(heading), np.longdouble)

        def load_field(index: int) -> NDArray[Any]:
            return pad_rows(np.frombuffer(self._fields.pop(FIELDS[index])), lengths[codes, index])

        for heading in self._clocks:
            file.numbers[heading] = Numbers((len(codes),), functools.partial(load_clock, heading))
        for index, (field, unit) in enumerate(zip(FIELDS, units, strict=True)):
            if width := int(lengths[:, index].max()):
                file.numbers[field] = Numbers(
                    (len(codes), width), functools.partial(load_field, index), (unit,)
                )
        return file
