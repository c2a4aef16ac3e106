"""Guesses each joint's drive, and spreads the drives over as few buses as can carry them."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic import ValidationError

from hil.init.limits import JointPlan
from hil_drivers.links import DRIVES, LINKS, DriveGuess, DrivenJoint


class Wiring(NamedTuple):
    links: dict[str, Mapping[str, str | float]]
    places: list[tuple[str, int]]  # Each joint's link and node.


def presets() -> list[str]:
    return [name for name in DRIVES.names if DRIVES[name].guess((-1, 1), 1, False)]


def check_preset(profile: str) -> None:
    if profile not in DRIVES or not DRIVES[profile].guess((-1, 1), 1, False):
        raise ValueError(
            f"drive: must be one of {', '.join(presets())}, not {profile!r:.60}; for another kind, write the rig "
            "with one of these and then replace its drive tables"
        )


def guess_drives(profile: str, joints: list[JointPlan]) -> list[DriveGuess]:
    guesses = (
        DRIVES[profile].guess(each.position_limits, each.torque_limit, each.is_slide) for each in joints
    )
    return [guess for guess in guesses if guess]


def _check_link(profile: str, pairs: list[tuple[JointPlan, DriveGuess]], rate_hz: float) -> None:
    kind = DRIVES[profile].link_kind
    driven = {}
    for node, (joint, guess) in enumerate(pairs, 1):
        keys: dict[str, Any] = {"profile": profile, "link": kind, "node": node, **guess.keys}
        driven[joint.name] = DrivenJoint(DRIVES[profile](**keys), joint.position_limits, joint.torque_limit)
    LINKS[kind].model_validate({"kind": kind, **pairs[0][1].link_keys}).plan(kind, driven, rate_hz).check()


def spread(profile: str, joints: list[JointPlan], guesses: list[DriveGuess], rate_hz: float) -> Wiring:
    """In the joints' order, so that a limb's drives are neighbours, and with about as many on each bus."""
    pairs, kind = list(zip(joints, guesses, strict=True)), DRIVES[profile].link_kind
    for pair in pairs:
        try:
            _check_link(profile, [pair], rate_hz)
        except ValueError as error:
            raise ValueError(f"drive: {profile} does not suit this robot: {error}") from None
    most = 1
    while most < len(pairs):
        try:
            _check_link(profile, pairs[: most + 1], rate_hz)
        except (ValueError, ValidationError):  # It is full, or has run out of node numbers.
            break
        most += 1
    n_links = math.ceil(len(pairs) / most)
    names = [f"{kind}{j * n_links // len(pairs)}" for j in range(len(pairs))]
    return Wiring(
        links=dict.fromkeys(names, guesses[0].link_keys),
        places=[(name, 1 + j - names.index(name)) for j, name in enumerate(names)],
    )
