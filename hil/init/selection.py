"""Which of a model's joints a rig drives, and which point is its hand."""

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from hil.description.masses import LEAST_MASS_KG
from hil.description.ratings import Rating
from hil.description.reader import Description

# What authors call the frame of a tool, the likeliest first.
HAND_NAMES = (
    r"tcp|tool|grasp|pinch|gripper_?frame",
    r"(^|_)eef?(_|$)|end_?effector|attachment|flange",
    r"(^|_)(hand|palm|gripper|foot|sole|toe|tip)(_|$)",
)
FINGER = re.compile(
    r"finger|thumb|pinky|knuckle|jaw|grip|(^|_)hand_|hand$|(^|_)(index|middle|ring|little)_?q?\d",
    re.IGNORECASE,
)
AT_THE_JOINT_M = 1e-3  # A frame this near to its joint hardly moves with it.


def matching_joints(description: Description, patterns: Sequence[str]) -> list[str]:
    """In the order given. A pattern matches only joints that mimic no other, and a name any."""
    whole = description.whole
    names, chosen = [whole.joint(j).name for j in range(whole.njnt)], []
    for pattern in patterns:
        is_name = pattern in description.joints or any(
            pattern == each.follower for each in description.followers
        )
        found = [pattern] if is_name else [name for name in description.joints if fnmatchcase(name, pattern)]
        if not found:
            problem = "is neither a hinge nor a slide" if pattern in names else "matches no joint that moves"
            raise ValueError(f"joints: {pattern!r} {problem}; the model has {', '.join(description.joints)}")
        chosen += found
    if not chosen:
        raise ValueError("joints: name at least one")
    return list(dict.fromkeys(chosen))


def undriven_joints(description: Description, ratings: Mapping[str, Rating]) -> dict[str, list[str]]:
    """Those that no motor would drive, by the reason. A file with no motors at all tells nothing of that."""
    model, reasons = description.model, dict[str, list[str]]()

    def is_actuated(name: str) -> bool:
        coupled = [each.follower for each in description.followers if each.leader == name]
        return any(ratings[part].is_actuated for part in (name, *coupled))

    has_motors = any(map(is_actuated, description.joints))
    for name in description.joints:
        parts = [name, *(each.follower for each in description.followers if each.leader == name)]
        mass_kg = sum(model.body_subtreemass[model.joint(part).bodyid[0]] for part in parts)
        if has_motors and not is_actuated(name):
            reasons.setdefault("the model gives them no motor", []).append(name)
        elif mass_kg < 2 * model.nbody * LEAST_MASS_KG:
            reasons.setdefault("they move no mass", []).append(name)
    return reasons


def _joints_above(description: Description) -> list[list[str]]:
    """For each body, the driven joints that move it, from the base outwards."""
    model = description.model
    leaders = {name: name for name in description.joints}
    leaders |= {each.follower: each.leader for each in description.followers if each.leader}
    chains: list[list[str]] = [[]]
    for body in range(1, model.nbody):
        own = (model.joint(j).name for j in np.flatnonzero(model.jnt_bodyid == body))
        chains.append(chains[model.body_parentid[body]] + [leaders[name] for name in own if name in leaders])
    return chains


def choose_hand(description: Description, data: Any) -> tuple[str | None, int, Any]:
    """The end of the longest limb, before its fingers: its name for the rig, its body, and its live position.

    The name is None for the rig's default, which is the centre of the last joint's link.
    """
    model, chains = description.model, _joints_above(description)
    frames = [(model.body(b).name, b, data.xpos[b]) for b in range(model.nbody)]
    frames += [(model.site(s).name, model.site_bodyid[s], data.site_xpos[s]) for s in range(model.nsite)]
    has_limb = not all(map(FINGER.search, description.joints))

    def rank(frame: tuple[str, int, Any]) -> tuple[float, ...]:
        name, body, place_m = frame
        n_fingers = has_limb * sum(bool(FINGER.search(joint)) for joint in chains[body])
        likeness = [bool(re.search(pattern, name, re.IGNORECASE)) for pattern in HAND_NAMES]
        lever_m = float(np.linalg.norm(place_m - data.joint(chains[body][-1]).xanchor))
        return len(chains[body]) - n_fingers, -n_fingers, *likeness, round(lever_m / AT_THE_JOINT_M)

    last = model.joint(description.joints[-1]).bodyid[0]
    default = ("", last, data.xipos[last])
    best = max((frame for frame in frames if frame[0] and chains[frame[1]]), key=rank, default=default)
    if rank(default)[:2] >= rank(best)[:2] and not rank(best)[-1]:
        best = default
    return best[0] or None, best[1], best[2]
