"""Writes memory.pxd from the tables of arrays.py: `python -m lwpr_c.generate`."""

from collections.abc import Iterable
from pathlib import Path

from lwpr_c import arrays
from lwpr_c.arrays import Declared

TARGET = Path(__file__).with_name("memory.pxd")
TEMPLATE = """\
# Written by `python -m lwpr_c.generate` from arrays.py, which says what each name means. Do not edit.

from lwpr_c.state cimport Config, Detector, Line, RelevanceSteps, Search, Stream, Table, UsualErrors


cdef enum:
{constants}


cdef struct Offsets:  # doubles from the head of a field's or a region's record to each of its arrays
{offsets}


cdef struct Model:
    Config config
    Offsets at
{model}


cdef struct Scratch:
    Search search
{scratch}


cdef inline int bind_model(Model* model, dict addresses) except -1:
{bind_model}
    return 0


cdef inline int bind_scratch(Scratch* scratch, dict addresses) except -1:
{bind_scratch}
    return 0
"""


def _block(lines: Iterable[str]) -> str:
    return "\n".join(f"    {line}" for line in lines)


def _pointers(table: Iterable[Declared]) -> str:
    return _block(f"{array.ctype}* {array.name}" for array in table)


def _bindings(owner: str, table: Iterable[Declared]) -> str:
    return _block(
        f'{owner}.{array.name} = <{array.ctype}*><size_t>addresses["{array.name}"]' for array in table
    )


def source() -> str:
    in_records = [array.name for array in arrays.FIELD + arrays.REGION if array.name != "head"]
    return TEMPLATE.format(
        constants=_block(f"{name} = {value}" for name, value in arrays.CONSTANTS.items()),
        offsets=_block(f"Py_ssize_t {name}" for name in in_records),
        model=_pointers(arrays.MODEL + arrays.RECORDS),
        scratch=_pointers(arrays.SCRATCH),
        bind_model=_bindings("model", arrays.MODEL + arrays.RECORDS),
        bind_scratch=_bindings("scratch", arrays.SCRATCH),
    )


if __name__ == "__main__":
    TARGET.write_text(source(), encoding="utf-8")
