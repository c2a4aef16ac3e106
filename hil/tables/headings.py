"""What a column's heading says: the time, or one joint's position, velocity or acceleration."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from hil.tables.units import parse_unit

# The derivative that each word names. "qd" is missing, since it means both "q desired" and "q dot".
ORDERS = {
    **dict.fromkeys(["position", "positions", "pos", "angle", "angles", "q"], 0),
    **dict.fromkeys(["velocity", "velocities", "vel", "dq", "qdot"], 1),
    **dict.fromkeys(["acceleration", "accelerations", "accel", "acc", "ddq", "qddot"], 2),
}
WANTED = {"desired", "des", "target", "command", "commanded", "cmd", "reference", "ref", "setpoint", "goal"}
MEASURED = {"actual", "act", "measured", "meas", "feedback", "true", "sample"}
QUALIFIERS = {*ORDERS, *WANTED, *MEASURED, "field", "joint"}
# Best first. A plan's own times, and the stamps that a driver gave, beat the time at which a row was saved.
CLOCKS = (
    {"timefromstart"},
    {"headerstamp", "fieldheaderstamp"},
    {"time", "t", "timestamp"},
    {"stamp", "datetime", "elapsed", "elapsedtime", "epoch", "unixtime"},
)
# Longer than any ROS topic with its field. The ways to part one grow with its length.
MAX_HEADING_CHARACTERS = 300
_BRACKETED = re.compile(r"(?P<name>.*?)\s*[(\[]\s*(?P<unit>[^()\[\]]*[^()\[\]\d][^()\[\]]*?)\s*[)\]]")
_BEFORE_UNIT = re.compile(r"[\s_./,-]+(?:in[\s_])?|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?=°)")
_FULL_WIDTH_BRACKETS = str.maketrans("\uff08\uff09\uff3b\uff3d", "()[]")
_WORD = re.compile(r"\d+|[^\W\d_]+")
# As PlotJuggler writes the stamps of a topic.
_TOPIC_STAMP = re.compile(r"(?P<topic>/.*?)(?P<name>(/header)+/stamp.*)")
_ROSTOPIC_TIMES = ("time", "field.header.stamp", "time_from_start")


@dataclass(frozen=True)
class JointColumn:
    index: int
    heading: str
    joint: str
    order: int  # of the derivative
    source: str  # a topic, and words such as "desired"
    unit: str
    is_bare: bool  # whether the heading is the joint's name and no more, but for a unit


@dataclass(frozen=True)
class TimeColumn:
    index: int
    heading: str
    rank: int  # in CLOCKS
    topic: str
    unit: str


def words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def name_key(parts: list[str]) -> str:
    """The same for "Joint 1", "joint_1" and "joint1", but not for "j_1_1" and "j_11"."""
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(parts))


@lru_cache(maxsize=1024)
def readings(heading: str) -> list[tuple[str, str]]:
    """Each way to part it into a name and a unit, beginning with no unit."""
    heading = " ".join(heading.translate(_FULL_WIDTH_BRACKETS).split())
    if len(heading) > MAX_HEADING_CHARACTERS:
        return []
    if bracketed := _BRACKETED.fullmatch(heading):
        return [(bracketed["name"], bracketed["unit"]), (heading, "")]
    parted = [(heading[: gap.start()], heading[gap.end() :]) for gap in _BEFORE_UNIT.finditer(heading)]
    with_unit = [(name, unit) for name, unit in parted if parse_unit(unit)]
    # A degree sign is no word, so it would vanish from a name.
    return with_unit if "°" in heading else [(heading, ""), *with_unit]


def with_stamp_units(headings: list[str], *, is_rostopic: bool = False) -> list[str]:
    """rostopic counts nanoseconds, and does not say so."""
    is_rostopic |= any(heading.startswith("field.") for heading in headings)
    return [f"{each} (ns)" if is_rostopic and each in _ROSTOPIC_TIMES else each for each in headings]


def time_columns(headings: list[str]) -> Iterator[TimeColumn]:
    for index, heading in enumerate(headings):
        stamp = _TOPIC_STAMP.fullmatch(heading)
        topic, rest = (
            (stamp["topic"], stamp["name"].replace("/header/header", "/header")) if stamp else ("", heading)
        )
        ranked = [
            (rank, unit)
            for name, unit in readings(rest)
            for rank, names in enumerate(CLOCKS)
            if name_key(words(name)) in names
        ]
        if ranked:
            yield TimeColumn(index, heading, ranked[0][0], topic, ranked[0][1])
        elif (alone := parse_unit(heading)) and alone.base == "s" and len(heading) > 1:
            yield TimeColumn(index, heading, len(CLOCKS), "", heading)


def joint_columns(headings: list[str], joints: Iterable[str]) -> Iterator[JointColumn]:
    names = list(joints)
    by_key = {name_key(words(name)): name for name in names}
    for index, heading in enumerate(headings):
        if heading in names:
            yield JointColumn(index, heading, heading, 0, "", "", is_bare=True)
            continue
        found = (
            (unit, topic, *match)
            for name, unit in readings(heading)
            for topic, rest in _topics(name)
            for match in _find_joint(words(rest), by_key)
        )
        if first := next(found, None):
            unit, topic, joint, others = first
            orders = [ORDERS[word] for word in others if word in ORDERS]
            source = " ".join([topic, *(word for word in others if word in WANTED | MEASURED)]).strip()
            order = max(orders) if orders else getattr(parse_unit(unit), "order", 0)
            yield JointColumn(index, heading, joint, order, source, unit, is_bare=not (others or topic))


def _topics(name: str) -> Iterator[tuple[str, str]]:
    """Each way to part it into a ROS topic and a field, beginning with no topic."""
    yield "", name
    if name.startswith("/"):
        for slash in re.finditer(r"(?<=.)/", name):
            # Without such a word, the field could as well be an effort.
            if ORDERS.keys() & words(name[slash.end() :]):
                yield name[: slash.start()], name[slash.end() :]


def _find_joint(parts: list[str], by_key: dict[str, str]) -> list[tuple[str, list[str]]]:
    """The joints whose names are left when qualifiers are taken off the ends, longest first."""
    n_before = next((n for n, word in enumerate(parts) if word not in QUALIFIERS), len(parts))
    n_after = next((n for n, word in enumerate(reversed(parts)) if word not in QUALIFIERS), len(parts))
    cuts = sorted(((i, k) for i in range(min(n_before, 4) + 1) for k in range(min(n_after, 4) + 1)), key=sum)
    spans = ((first, len(parts) - n_cut) for first, n_cut in cuts)
    return [
        (by_key[key], parts[:first] + parts[end:])
        for first, end in spans
        if (key := name_key(parts[first:end])) in by_key
    ]
