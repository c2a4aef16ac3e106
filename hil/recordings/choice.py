"""Chooses one column for each joint's position, velocity and effort."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from hil.recordings.channels import (
    Channel,
    Quantity,
    named_channels,
    numbered_channels,
)
from hil.recordings.source import Source, listed
from hil.tables.headings import MEASURED

# From base to tip: RTDE's order, under the names of Universal Robots' own model files.
UR_JOINTS = (
    "shoulder_pan_joint",
    "shoulder_lift_joint",
    "elbow_joint",
    "wrist_1_joint",
    "wrist_2_joint",
    "wrist_3_joint",
)
RTDE_POSITION = "actual_q_0"
# Where a file has two words for one quantity, these more often mean something else.
WEAK_WORDS = {"", "theta", "qd", "speed", "speeds", "force", "forces", "moment", "moments"}

Family = list[Channel]  # one quantity from one source, with a column for each joint in order


@dataclass(frozen=True)
class Choice:
    positions: Family
    velocities: Family  # empty if the file has none
    efforts: Family
    notes: list[str]


def choose_channels(source: Source, joints: Sequence[str], topic: str | None, has_scales: bool) -> Choice:
    headings = source.sheet.headings
    if topic is not None:
        headings = _of_topic(headings, topic)
    named = list(named_channels(headings, joints))
    families = _families(named, joints) or _across_namespaces(named, joints) or _unprefixed(headings, joints)
    notes: list[str] = []
    # Joints called q1 and q2 have the efforts tau1 and tau2.
    is_named = any(_are(families, Quantity.POSITION)) and any(
        _are(families, Quantity.EFFORT, Quantity.CURRENT)
    )
    if not is_named and source.names is None:
        numbered, assumed = _numbered_families(headings, joints)
        columns = {tuple(each.index for each in family) for family in _are(numbered, Quantity.POSITION)}
        by_name = [tuple(each.index for each in family) for family in _are(families, Quantity.POSITION)]
        if columns and (not by_name or columns.intersection(by_name)):
            families, notes = numbered, assumed
    if not any(_are(families, Quantity.POSITION)):
        raise ValueError(_explain_missing_positions(source, headings, joints, named))

    with_efforts = {family[0].source for family in _are(families, Quantity.EFFORT, Quantity.CURRENT)}
    positions = _best(
        _are(families, Quantity.POSITION),
        lambda each: (each.is_desired, each.source not in with_efforts, bool(each.source)),
    )
    own = positions[0].source
    # A source with positions of its own is another robot, or another filter.
    others = {family[0].source for family in _are(families, Quantity.POSITION)} - {own}
    families = [family for family in families if family[0].source not in others]
    velocities = _best(
        (
            family
            for family in _are(families, Quantity.VELOCITY)
            if (family[0].source, family[0].is_desired) == (own, positions[0].is_desired)
        ),
        lambda each: (),
    )
    efforts = _best(
        (
            family
            for family in _are(families, Quantity.EFFORT, Quantity.CURRENT)
            if not _is_modelled(family[0])
        ),
        lambda each: (
            each.is_desired and has_scales,
            each.source != own,
            each.quantity == Quantity.CURRENT and not has_scales,
            each.is_desired,
            each.quantity == Quantity.CURRENT,
        ),
    )
    if not efforts:
        raise ValueError(_explain_missing_efforts(families, headings, joints, named))
    for family, quantity in ((positions, "positions"), (efforts, "efforts")):
        if family[0].is_desired:
            notes.append(f"The {quantity} are commands, such as {family[0].heading!r}, and not measurements.")
    if efforts[0].source != own or (others and own):
        notes.append(
            f"The columns in use are those like {positions[0].heading!r} and {efforts[0].heading!r}."
        )
    return Choice(positions, velocities, efforts, notes)


def _of_topic(headings: list[str], topic: str) -> list[str]:
    start = f"{topic.strip('/')}/"
    kept = [each if each.lstrip("/").startswith(start) or f"/{start}" in each else "" for each in headings]
    if not any(kept):
        raise ValueError(f"none of its columns belongs to {topic!r}; they are {listed(headings)}")
    return kept


def _are(families: list[Family], *quantities: Quantity) -> list[Family]:
    return [family for family in families if family[0].quantity in quantities]


def _is_modelled(effort: Channel) -> bool:
    """RTDE's target_moment and target_current come from the maker's model."""
    return "target" in effort.qualifiers and effort.word in ("moment", "current")


def _grouped(channels: Iterable[Channel]) -> list[list[Channel]]:
    groups: dict[object, list[Channel]] = {}
    for each in channels:
        groups.setdefault((each.quantity, each.word, each.qualifiers, each.source), []).append(each)
    return list(groups.values())


def _families(channels: Iterable[Channel], joints: Sequence[str]) -> list[Family]:
    """The groups that have every joint."""
    families = []
    for group in _grouped(channels):
        if {each.joint for each in group} == set(joints):
            family = sorted(group, key=lambda each: joints.index(str(each.joint)))
            if len(family) > len(joints):
                same = [each for each in family if sum(other.joint == each.joint for other in family) > 1]
                raise ValueError(f"its columns {_headings(same)} say the same thing; keep one for each joint")
            families.append(family)
    return families


def _across_namespaces(channels: list[Channel], joints: Sequence[str]) -> list[Family]:
    """For a robot whose parts lie under different topics or namespaces."""
    return _families((replace(each, source=()) for each in channels if not each.has_prefix), joints)


def _unprefixed(headings: list[str], joints: Sequence[str]) -> list[Family]:
    """For a model file that gives all its joints a prefix which the recording lacks, and has no other for."""
    for gap in re.finditer("[_/]", joints[0]):
        short = {joint[gap.end() :]: joint for joint in joints if joint.startswith(joints[0][: gap.end()])}
        if len(short) == len(joints) and all(name[:1].isalpha() for name in short):
            found = (each for each in named_channels(headings, short) if not each.has_prefix)
            if families := _families((replace(each, joint=short[str(each.joint)]) for each in found), joints):
                return families
    return []


def _numbered_families(headings: list[str], joints: Sequence[str]) -> tuple[list[Family], list[str]]:
    places = [next((n for n, name in enumerate(UR_JOINTS) if joint.endswith(name)), -1) for joint in joints]
    is_certain = RTDE_POSITION in headings and -1 not in places
    n_columns, places = (len(UR_JOINTS), places) if is_certain else (len(joints), list(range(len(joints))))
    families = []
    for group in _grouped(numbered_channels(headings)):
        group.sort(key=lambda each: int(each.joint))
        if [each.joint for each in group] in (list(range(n_columns)), list(range(1, n_columns + 1))):
            families.append([replace(group[n], joint=joint) for n, joint in zip(places, joints, strict=True)])
    if is_certain:
        return families, ["RTDE's columns 0 to 5 are the joints from the base to the third wrist joint."]
    return families, [
        f"The file does not name its joints, so its columns are taken to be {', '.join(joints)}."
    ]


def _best(families: Iterable[Family], rank: Callable[[Channel], tuple[bool, ...]]) -> Family:
    """The family of the lowest rank, and then the one that says most plainly that it is measured."""

    def full_rank(family: Family) -> tuple[bool, ...]:
        first = family[0]
        return (*rank(first), MEASURED.isdisjoint(first.qualifiers), first.word in WEAK_WORDS)

    ranked = sorted(families, key=full_rank)
    tied = [family[0] for family in ranked if full_rank(family) == full_rank(ranked[0])]
    if len(tied) > 1:
        cure = "choose one with --topic" if all("/" in each.heading for each in tied) else "keep one kind"
        raise ValueError(
            f"it has {len(tied)} columns for the {tied[0].quantity} of {tied[0].joint}: {_headings(tied)}; {cure}"
        )
    return ranked[0] if ranked else []


def _headings(channels: list[Channel]) -> str:
    return listed([repr(each.heading) for each in channels])


def _lacking(joints: Sequence[str], named: list[Channel], *quantities: Quantity) -> list[str]:
    """The joints that the fullest source lacks."""
    groups = _grouped(each for each in named if each.quantity in quantities)
    found = max(({each.joint for each in group} for group in groups), key=len, default=set[str | int]())
    return [joint for joint in joints if joint not in found]


def _explain_missing_positions(
    source: Source, headings: list[str], joints: Sequence[str], named: list[Channel]
) -> str:
    lacking = _lacking(joints, named, Quantity.POSITION)
    if source.names is not None:
        return f"it has no position of {listed(lacking)}; the joints that it names are {listed(source.names, 40)}"
    numbered = _grouped(each for each in numbered_channels(headings) if each.quantity == Quantity.POSITION)
    if len(group := max(numbered, key=len, default=[])) > 1:
        return (
            f"it numbers {len(group)} joints, from {group[0].heading!r} to {group[-1].heading!r}, and the robot "
            f"has {len(joints)}; name the columns after the joints, as in 'position/{joints[0]}'"
        )
    return (
        f"it has no position of {listed(lacking)}, such as a column 'position/{lacking[0]}'; "
        f"its columns are {listed([each for each in headings if each], 40)}"
    )


def _explain_missing_efforts(
    families: list[Family], headings: list[str], joints: Sequence[str], named: list[Channel]
) -> str:
    if modelled := _are(families, Quantity.EFFORT, Quantity.CURRENT):
        return (
            f"its only efforts, such as {modelled[0][0].heading!r}, come from the maker's model and are no "
            "measurement; record actual_current too"
        )
    lacking = _lacking(joints, named, Quantity.EFFORT, Quantity.CURRENT) or list(joints)
    return (
        f"it has no effort of {listed(lacking)}, such as a column 'effort/{lacking[0]}', and dynamics cannot be "
        f"fitted without; its columns are {listed([each for each in headings if each], 40)}"
    )
