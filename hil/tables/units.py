"""Units of time, angle and length in their usual spellings."""

import math
import re
from typing import NamedTuple


class Unit(NamedTuple):
    base: str  # s, rad, m or px
    size: float  # in the base
    order: int = 0  # 1 for a velocity, 2 for an acceleration


SPELLINGS = {
    Unit("s", 1.0): "s sec secs second seconds",
    Unit("s", 1e-3): "ms msec msecs millis millisec millisecs millisecond milliseconds",
    Unit("s", 1e-6): "us μs usec usecs μsec micros microsec microsecs microsecond microseconds",
    Unit("s", 1e-9): "ns nsec nsecs nanos nanosec nanosecs nanosecond nanoseconds",
    Unit("s", 60.0): "minute minutes",
    Unit("rad", 1.0): "rad rads radian radians",
    Unit("rad", math.pi / 180): "deg degs degree degrees ° º ˚",
    Unit("rad", 1e-3): "mrad milliradians",
    Unit("m", 1.0): "m meter meters metre metres",
    Unit("m", 1e-3): "mm millimeter millimeters millimetre millimetres",
    Unit("m", 1e-2): "cm centimeter centimeters centimetre centimetres",
    Unit("px", 1.0): "px pixel pixels",
    Unit("rad", math.pi / 180, 1): "dps",
    Unit("rad", math.pi / 30, 1): "rpm",
}
UNITS = {word: unit for unit, words in SPELLINGS.items() for word in words.split()}
NO_UNIT = {"", "-", "[]", "()", "[-]"}
_RATE = re.compile(
    r"(?P<word>.+?)(?:\s*/\s*|[\s_]per[\s_]|_)(?:s|sec|second)(?P<squared>\^?2|²|\*\*2|[/_]s)?"
)


def parse_unit(text: str) -> Unit | None:
    text = text.casefold().strip("()[] ").removeprefix("in ")
    if (rate := _RATE.fullmatch(text)) and (unit := UNITS.get(rate["word"])) and unit.base != "s":
        return unit._replace(order=2 if rate["squared"] else 1)
    return UNITS.get(text)


def spellings(base: str) -> str:
    return ", ".join(
        words.split()[0] for unit, words in SPELLINGS.items() if unit.base == base and not unit.order
    )
