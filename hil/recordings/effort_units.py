"""Units of torque, force and motor current in their usual spellings."""

import re
from typing import NamedTuple

POUND_FORCE_N, KILOGRAM_FORCE_N = 4.4482216152605, 9.80665


class EffortUnit(NamedTuple):
    base: str  # that of the joints which it drives, rad or m; or empty if only the user knows its size
    size: float  # in N·m, N or A


_SPELLINGS = {
    EffortUnit("rad", 1.0): "nm newtonmeter newtonmeters newtonmetre newtonmetres",
    EffortUnit("rad", 1e-3): "mnm nmm",
    EffortUnit("rad", 1e-2): "ncm",
    EffortUnit("rad", 1e3): "knm",
    EffortUnit("rad", POUND_FORCE_N * 0.3048): "lbfft lbft ftlb ftlbf",
    EffortUnit("rad", POUND_FORCE_N * 0.0254): "lbfin lbin inlb inlbf",
    EffortUnit("rad", KILOGRAM_FORCE_N * 1e-2): "kgfcm kgcm",
    EffortUnit("m", 1.0): "n newton newtons",
    EffortUnit("m", 1e3): "kn",
    EffortUnit("m", POUND_FORCE_N): "lbf",
    EffortUnit("", 1.0): "a amp amps ampere amperes % ‰ percent pct permille raw counts ticks lsb",
    EffortUnit("", 1e-3): "ma milliamps milliamperes",
}
_UNITS = {word: unit for unit, words in _SPELLINGS.items() for word in words.split()}


def parse_effort_unit(text: str) -> EffortUnit | None:
    return _UNITS.get(re.sub(r"^in\s|[\s.·⋅*×_()\[\]-]", "", text.casefold()))
