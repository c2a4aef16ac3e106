"""What a heading says: which joint, by name or number, which quantity, and from which source."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from hil.recordings.effort_units import parse_effort_unit
from hil.tables.delimited import NUMBER
from hil.tables.headings import MAX_HEADING_CHARACTERS, MEASURED, ORDERS, WANTED, name_key, readings, words
from hil.tables.units import parse_unit


class Quantity(StrEnum):
    POSITION = "position"
    VELOCITY = "velocity"
    ACCELERATION = "acceleration"
    EFFORT = "effort"
    CURRENT = "current"


QUANTITIES = {
    **{word: list(Quantity)[order] for word, order in ORDERS.items()},
    **dict.fromkeys(["qpos", "qs", "theta"], Quantity.POSITION),
    **dict.fromkeys(["qvel", "qd", "speed", "speeds"], Quantity.VELOCITY),
    **dict.fromkeys(["qacc", "qdd"], Quantity.ACCELERATION),
    **dict.fromkeys(["effort", "efforts", "eff", "torque", "torques", "tau", "trq"], Quantity.EFFORT),
    **dict.fromkeys(["moment", "moments", "force", "forces"], Quantity.EFFORT),
    **dict.fromkeys(["current", "currents"], Quantity.CURRENT),
}
DESIRED = WANTED | {"d", "commands", "targets", "applied", "action", "actions"}  # Franka's q_d is desired.
JOINT_WORDS = {"joint", "joints", "j", "axis", "a"}
# "as" and "current" are of RTDE's actual_current_as_torque, and of current_position.
NEUTRAL = JOINT_WORDS | {"field", "state", "states", "as", "current"}
# Beside a quantity, these make it another one.
DERIVED = {"error", "err", "limit", "max", "min", "ext", "external", "gravity", "dot", "rate", "window"}
OF_THE_TOOL = {"tcp", "tool", "ee", "eef", "wrench", "cartesian", "ft"}
COUNTED = {"ticks", "counts", "steps", "rev", "revs", "turns"}  # units that are refused, and not overlooked
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")
_DOTTED = re.compile(r"(?<![a-z])q[_ ](?=d?dot)", re.IGNORECASE)
_BEFORE_SUFFIX = re.compile(r"[\s_./]+(?:in[\s_])?|(?<=\d)(?=[A-Z])")
_QUANTITY = f"(?P<word>{'|'.join(QUANTITIES)})"
_QUANTITY_LAST = re.compile(rf"(.*/)?\W*(?P<joint>[^/]+?)[\s_./]{_QUANTITY}", re.IGNORECASE)
_QUANTITY_FIRST = re.compile(rf"(.*/)?{_QUANTITY}[\s_./](?P<joint>.+)", re.IGNORECASE)


@dataclass(frozen=True)
class Channel:
    index: int
    heading: str
    joint: str | int  # its name, or its number in the file
    quantity: Quantity
    word: str  # that names the quantity, or empty if the heading is the joint's name alone
    qualifiers: tuple[str, ...]  # such as "desired" and "actual"
    source: tuple[str, ...]  # the remaining words: a topic, a group, or the prefix of the joints' names
    has_prefix: bool  # whether some of those stand beside the joint's name, and not above it in a path
    unit: str

    @property
    def is_desired(self) -> bool:
        return not DESIRED.isdisjoint(self.qualifiers)


class _Word(NamedTuple):
    text: str
    level: int  # the number of slashes before it


def split_words(text: str) -> list[str]:
    return words(_CAMEL_CASE.sub(" ", _DOTTED.sub("q", text)))


def quantity_of(name: str) -> Quantity | None:
    """Of an array or a field, by the last part of its path."""
    found = [QUANTITIES[word] for word in split_words(name.rpartition("/")[2]) if word in QUANTITIES]
    return found[-1] if found else None


def named_channels(headings: list[str], joints: Collection[str]) -> Iterator[Channel]:
    by_key = {name_key(split_words(joint)): joint for joint in joints}
    for index, heading in enumerate(headings):
        found = [
            (len(span), _named(index, heading, joint, parts, span, unit), joint)
            for parts, unit in _readings(heading)
            for joint, span in _find_joints(parts, by_key)
        ]
        # The longest name wins, so that wrist_a is not the wrist in amperes.
        longest = max((length for length, *_ in found), default=0)
        yield from [channel for length, channel, _ in found if length == longest and channel][:1]


def numbered_channels(headings: list[str]) -> Iterator[Channel]:
    for index, heading in enumerate(headings):
        found = (_numbered(index, heading, parts, unit) for parts, unit in _readings(heading))
        yield from [channel for channel in found if channel][:1]


def split_unit(heading: str) -> list[tuple[str, str]]:
    """Each way to part a heading into a name and a unit, the likeliest first."""
    if len(heading) > MAX_HEADING_CHARACTERS or NUMBER.fullmatch(heading):
        return []
    suffixed = [(heading[: gap.start()], heading[gap.end() :]) for gap in _BEFORE_SUFFIX.finditer(heading)]
    known = [(name, unit) for name, unit in suffixed + readings(heading) if _is_unit(unit)]
    # In "torque (actual)", the brackets hold no unit.
    vocabulary = {*QUANTITIES, *DESIRED, *MEASURED, *DERIVED, *JOINT_WORDS}
    others = [(name, unit) for name, unit in readings(heading) if vocabulary.isdisjoint(words(unit))]
    return known + others


def _is_unit(text: str) -> bool:
    return bool(parse_unit(text) or parse_effort_unit(text) or text.casefold() in COUNTED)


def _readings(heading: str) -> Iterator[tuple[list[_Word], str]]:
    for name, unit in split_unit(heading):
        levels = enumerate(name.split("/"))
        yield [_Word(word, level) for level, part in levels for word in split_words(part)], unit


def _find_joints(parts: list[_Word], by_key: dict[str, str]) -> Iterator[tuple[str, range]]:
    """The last in the heading comes first, since a topic may hold a joint's name too."""
    texts = [part.text for part in parts]
    whole = name_key(texts)
    if any(key in whole for key in by_key):
        for end in range(len(parts), 0, -1):
            for first in range(end):
                if joint := by_key.get(name_key(texts[first:end])):
                    yield joint, range(first, end)


def _named(
    index: int, heading: str, joint: str, parts: list[_Word], span: range, unit: str
) -> Channel | None:
    before, after = parts[: span.start], parts[span.stop :]
    return _channel(index, heading, joint, before + after, parts[span.start].level, unit, bool(after))


def _numbered(index: int, heading: str, parts: list[_Word], unit: str) -> Channel | None:
    """Not panda_joint1_position, which is another joint's name. A quantity alone is that of a single joint."""
    places = [n for n, part in enumerate(parts) if part.text in QUANTITIES]
    if not places:
        return None
    level = parts[places[-1]].level
    numbers = [n for n, part in enumerate(parts) if part.text.isdecimal() and part.level >= level - 1]
    plain = {*NEUTRAL, *DESIRED, *MEASURED}
    if numbers and numbers[-1] > places[-1]:
        is_numbered = plain.issuperset(part.text for part in parts[places[-1] + 1 : numbers[-1]])
    else:
        is_numbered = bool(numbers) and plain.issuperset(part.text for part in parts[: numbers[-1]])
    if is_numbered:
        others = parts[: numbers[-1]] + parts[numbers[-1] + 1 :]
        return _channel(index, heading, int(parts[numbers[-1]].text), others, level, unit, True)
    is_alone = places[-1] == len(parts) - 1 and plain.issuperset(
        part.text for part in parts[:-1] if part.level == level
    )
    return _channel(index, heading, 0, parts, level, unit, True) if is_alone else None


def _channel(
    index: int, heading: str, joint: str | int, others: list[_Word], level: int, unit: str, has_suffix: bool
) -> Channel | None:
    """`others` are the words beside the joint's, which is at `level` of the path."""
    naming = next((part for part in reversed(others) if part.text in QUANTITIES), None)
    others = [part for part in others if part is not naming]
    qualifiers = tuple(part.text for part in others if part.text in DESIRED | MEASURED)
    unknown = [part for part in others if part.text not in DESIRED | MEASURED | NEUTRAL]
    has_prefix = any(part.level == level for part in unknown)
    if naming:
        if any(part.text in DERIVED | OF_THE_TOOL and part.level >= naming.level for part in unknown):
            return None
        quantity = QUANTITIES[naming.text]
    elif has_prefix or (unknown and has_suffix):
        return None
    else:
        quantity = _quantity_by_unit(unit)
    source = tuple(part.text for part in unknown)
    word = naming.text if naming else ""
    return Channel(index, heading, joint, quantity, word, qualifiers, source, has_prefix, unit)


def _quantity_by_unit(text: str) -> Quantity:
    if effort := parse_effort_unit(text):
        return Quantity.EFFORT if effort.base else Quantity.CURRENT
    unit = parse_unit(text)
    return list(Quantity)[unit.order if unit else 0]


def joints_in(headings: list[str]) -> list[str] | None:
    """The names that stand beside both a position and an effort, as in /joint_states/elbow/position."""
    found: dict[Quantity, list[str]] = {quantity: [] for quantity in Quantity}
    for name, _ in (each for heading in headings for each in split_unit(heading)[:1]):
        if match := _QUANTITY_LAST.fullmatch(name) or _QUANTITY_FIRST.fullmatch(name):
            found[QUANTITIES[match["word"].casefold()]].append(match["joint"])
        else:
            found[Quantity.POSITION].append(name)
    with_effort = {*found[Quantity.EFFORT], *found[Quantity.CURRENT]}
    plain = {*DESIRED, *MEASURED, *QUANTITIES}
    names = [
        name
        for name in dict.fromkeys(found[Quantity.POSITION])
        if name in with_effort and not all(word in plain or word.isdecimal() for word in split_words(name))
    ]
    return names or None
