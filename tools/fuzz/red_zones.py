"""Gaps between the learner's arrays, which share one allocation that AddressSanitizer would see as a whole.

The gaps in the model's own arrays and in the scratch memory are poisoned, so any access to them is reported.
The engines clear and copy a field's or a region's record whole, so the gaps there are only checked for writes.
"""

import ctypes
from collections.abc import Iterator

from lwpr_c import LWPR, arrays, layout
from lwpr_c.arrays import Declared
from lwpr_c.layout import Arena, Array, Record

GAP = "gap_after_"


def _with_gaps(table: tuple[Declared, ...]) -> Iterator[Declared]:
    for array in table:
        yield array
        yield Declared(GAP + array.name, "LANES", is_saved=False)


def _mark_gaps(action: str, record: Record, memory: Array) -> None:
    mark = getattr(ctypes.CDLL(None), f"__asan_{action}_memory_region")
    for name, address in record.addresses(memory).items():
        if name.startswith(GAP):
            mark(ctypes.c_void_p(address), ctypes.c_size_t(layout.LANES * memory.itemsize))


def install() -> None:
    """Give gaps to every model that is made from now on."""
    for name in ("FIELD", "REGION", "MODEL", "RECORDS", "SCRATCH"):
        setattr(arrays, name, tuple(_with_gaps(getattr(arrays, name))))
    allocate, copy_from = layout.allocate, Arena.copy_from

    def allocate_poisoned(record: Record) -> Array:
        memory = allocate(record)
        _mark_gaps("poison", record, memory)
        return memory

    def copy_across_gaps(arena: Arena, other: Arena) -> None:
        for each in (arena, other):
            _mark_gaps("unpoison", each.model, each.memory)
        copy_from(arena, other)
        for each in (arena, other):
            _mark_gaps("poison", each.model, each.memory)

    layout.allocate, Arena.copy_from = allocate_poisoned, copy_across_gaps


def check_records(model: LWPR) -> None:
    arena = model._arena
    for record, name in ((arena.field, "records"), (arena.region, "regions")):
        for array, view in record.views(arena.arrays[name]).items():
            assert not (array.startswith(GAP) and view.any()), f"the engine wrote to {array} in {name}"
