"""Reads EDS and DCF files (CiA 306) as vendors write them.

The `canopen` library gives up on a file for a blank or oddly written number anywhere in it. Here only the
objects are read, and a value that cannot be understood is taken as not given.
"""

import configparser
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from hil_drivers.canopen.objects import (
    COB_ID,
    F32,
    HEARTBEAT_CONSUMER,
    I8,
    I16,
    I32,
    RPDO_PARAMETERS,
    U8,
    U16,
    U32,
    VENDOR_ID,
    Address,
    DataType,
)

MAX_EDS_BYTES = 16 * 2**20  # Far beyond a real file, so that a wrong one is refused before it is parsed.
DATA_TYPES = {1: U8, 2: I8, 3: I16, 4: I32, 5: U8, 6: U16, 7: U32, 8: F32}
DATA_TYPES |= {0x10: DataType(24, signed=True), 0x16: DataType(24)}
FIRST_OWN_TYPE = 0x20  # From here on a data type is the index of an object that describes it.
OBJECT_SECTION = re.compile(r"([0-9a-f]{4})(?:sub([0-9a-f]{1,2}))?")

Section = Mapping[str, str | None]


@dataclass(frozen=True)
class Entry:
    type: DataType | None  # None for text, and for whatever else is longer than four bytes.
    is_readable: bool = True
    is_writable: bool = True
    is_mappable: bool = False
    default: float | None = None  # From the factory.
    value: float | None = None  # At power-up: a DCF's own, or else the default.
    low: float | None = None
    high: float | None = None

    def allows(self, value: float) -> bool:
        return (self.low is None or self.low <= value) and (self.high is None or value <= self.high)


Eds = Mapping[Address, Entry]


def _integer(text: str | None, node: int = 0) -> int | None:
    """Decimal, hexadecimal, octal after a zero, or a sum of such numbers and $NODEID, however that is spelt."""
    total = 0
    for term in "".join((text or "").lower().split()).removeprefix("+").split("+"):
        base = 16 if "x" in term else 8 if re.fullmatch(r"-?0[0-7]+", term) else 10
        try:
            total += node if term.startswith("$") else int(term, base)
        except ValueError:
            return None
    return total


def _number(text: str | None, kind: DataType, node: int) -> float | None:
    if kind.is_float:
        with suppress(ValueError):
            return float(text or "")
    value = _integer(text, node)
    # Signed numbers are often written as their bits, in hexadecimal.
    is_bits = value is not None and kind.signed and "x" in (text or "").lower() and value < 2**kind.width
    return kind.wrapped(value) if value is not None and is_bits else value


def _is_packed(address: Address) -> bool:
    """Whether it holds several numbers. Vendors' limits for those are often wrong, such as 65535 for 0x1016."""
    index, subindex = address
    is_mapping = index >> 9 in (0x1600 >> 9, 0x1A00 >> 9)
    is_pdo = RPDO_PARAMETERS <= index < 0x1C00
    return index == HEARTBEAT_CONSUMER or (is_pdo and (subindex > 0 if is_mapping else subindex == COB_ID))


class _File:
    def __init__(self, sections: Mapping[str, Section], node: int) -> None:
        self._sections, self._node = sections, node
        commissioning = self._section("devicecomissioning") or self._section("devicecommissioning")
        self._saved_node = _integer(commissioning.get("nodeid")) or node

    def _section(self, name: str) -> Section:
        return self._sections.get(name, {})

    def _entry(self, address: Address, section: Section) -> Entry:
        code = _integer(section.get("datatype")) or 0
        if code >= FIRST_OWN_TYPE:
            described = self._section(f"{code:04x}sub1") or self._section(f"{code:x}sub1")
            code = _integer(described.get("defaultvalue")) or 0
        access = (section.get("accesstype") or "rw").lower()
        entry = Entry(
            DATA_TYPES.get(code),
            is_readable=access != "wo",
            is_writable=access not in ("ro", "const"),
            is_mappable=_integer(section.get("pdomapping")) != 0,
        )
        if entry.type is None:
            return entry
        default, value, low, high = (
            _number(section.get(key), entry.type, self._node)
            for key in ("defaultvalue", "parametervalue", "lowlimit", "highlimit")
        )
        follows_node = [key for key in ("defaultvalue", "parametervalue") if "$" in (section.get(key) or "")]
        if value is not None and follows_node == ["defaultvalue"]:  # The file may be another node's.
            value += self._node - self._saved_node
        # Tools write two zeros for "no limits", and an unsigned type's range for a signed object.
        if _is_packed(address) or low == high == 0 or (low is not None and high is not None and low > high):
            low = high = None
        return replace(entry, default=default, value=default if value is None else value, low=low, high=high)

    def entries(self) -> Iterator[tuple[Address, Entry]]:
        for name, section in self._sections.items():
            if not (match := OBJECT_SECTION.fullmatch(name)):
                continue
            index, subindex = int(match[1], 16), int(match[2] or "0", 16)
            if not match[2] and (count := min(_integer(section.get("compactsubobj")) or 0, 255)) > 0:
                yield (index, 0), Entry(U8, is_writable=False, default=count, value=count)
                values = {_integer(key): text for key, text in self._section(f"{name}value").items()}
                for number in range(1, count + 1):
                    member = {**section, "parametervalue": values.get(number)}
                    yield (index, number), self._entry((index, number), member)
            elif match[2] or (section.get("datatype") and f"{name}sub0" not in self._sections):
                yield (index, subindex), self._entry((index, subindex), section)

    def objects(self) -> Eds:
        found = dict(self.entries())
        if VENDOR_ID in found and not found[VENDOR_ID].value:
            vendor = _integer(self._section("deviceinfo").get("vendornumber"))
            found[VENDOR_ID] = replace(found[VENDOR_ID], value=vendor)
        return found


@lru_cache(maxsize=4)  # A rig's joints mostly share one file.
def _sections(text: str) -> dict[str, Section]:
    parser = configparser.RawConfigParser(
        delimiters=("=",), inline_comment_prefixes=(";",), strict=False, allow_no_value=True
    )
    # To configparser, an indented line would continue the one above. Text may come before the first section.
    lines = (line.strip() for line in text.split("\n"))
    parser.read_file(["[preamble]", *(line for line in lines if not line.startswith("="))])
    return {"".join(name.lower().split()): dict(parser.items(name)) for name in parser.sections()}


@lru_cache(maxsize=64)  # The plan, set-up and the mock each ask.
def _objects(text: str, node: int) -> Eds:
    return _File(_sections(text), node).objects()


def read_eds(path: Path, node: int) -> Eds:
    """The objects of the device that the file describes, if it has this node number."""
    if path.stat().st_size > MAX_EDS_BYTES:
        raise ValueError(f"{path} is larger than {MAX_EDS_BYTES // 2**20} MiB, so it is no EDS file")
    try:
        objects = _objects(path.read_text(encoding="utf-8-sig", errors="replace"), node)
    except configparser.Error as error:
        raise ValueError(f"{path} is not a valid EDS file: {error.message:.200}") from None
    if not objects:
        raise ValueError(
            f"{path} is not a valid EDS file: it describes no object. Give the maker's "
            "EDS or DCF file for CANopen, in ASCII or UTF-8, and not an XML description"
        )
    return objects
