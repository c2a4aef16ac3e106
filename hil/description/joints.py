"""Decides what each joint of a model does in a rig: it is driven, follows a driven one, is passive or is fixed."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import mujoco
import numpy as np

from hil.description.notes import Notes

EQUALITY, JOINT, WRAP = mujoco.mjtEq, mujoco.mjtJoint, mujoco.mjtWrap
FLOATING = "Floating joints, fixed where the file puts them"


class Coupling(NamedTuple):
    """follower = multiplier × leader + offset. With no leader the follower stands at the offset."""

    follower: str
    leader: str | None
    multiplier: float
    offset: float


def fixed_at(follower: str, position: float) -> Coupling:
    return Coupling(follower, leader=None, multiplier=0, offset=position)


class Roles(NamedTuple):
    followers: list[Coupling]  # Each leader is a driven joint.
    closed_loop: list[str]  # Joints that a constraint ties to the driven ones in any other way.


def _is_linear(model: Any, equality: int) -> bool:
    return bool(model.eq_type[equality] == EQUALITY.mjEQ_JOINT and not model.eq_data[equality, 2:5].any())


def linear_equalities(model: Any) -> list[Coupling]:
    """MJCF's mimic joints. Its coefficients count from each joint's reference position."""
    couplings = []
    for index in np.flatnonzero(model.eq_active0).tolist():
        if _is_linear(model, index):
            follower, (offset, slope) = model.joint(model.eq_obj1id[index]), model.eq_data[index, :2]
            offset += follower.qpos0[0]
            if model.eq_obj2id[index] < 0:
                couplings.append(fixed_at(follower.name, offset))
            else:
                leader = model.joint(model.eq_obj2id[index])
                couplings.append(
                    Coupling(follower.name, leader.name, slope, offset - slope * leader.qpos0[0])
                )
    return couplings


def _follow(model: Any, couplings: list[Coupling], driven: Sequence[str]) -> dict[str, Coupling]:
    """Every coupled joint in terms of a driven one, or as a constant. A linkage works from either end."""
    steps: dict[str | None, list[Coupling]] = {}
    for follower, leader, multiplier, offset in couplings:
        steps.setdefault(leader if multiplier else None, []).append(
            Coupling(follower, leader, multiplier, offset)
        )
        if leader is not None and multiplier:
            steps.setdefault(follower, []).append(
                Coupling(leader, follower, 1 / multiplier, -offset / multiplier)
            )
    known: dict[str, Coupling] = {}

    def spread(waiting: list[Coupling]) -> None:
        while waiting:
            found = waiting.pop()
            name = found.follower
            if name in driven and found.leader != name:
                tie = f"move with {found.leader}" if found.leader else "stand still"
                raise ValueError(
                    f"joints.{name}: a mimic or equality makes it {tie}, so it cannot follow a path of its own; "
                    "leave it out of the rig, or take that coupling out of the model"
                )
            if name not in known:
                known[name] = found
                waiting += [
                    Coupling(follower, found.leader, ratio * found.multiplier, ratio * found.offset + shift)
                    for follower, _, ratio, shift in steps.get(name, ())
                ]
            elif not np.allclose(found[2:], known[name][2:]):
                raise ValueError(f"the mimic joints or equalities that couple {name!r} contradict each other")

    spread([fixed_at(step.follower, step.offset) for step in steps.get(None, ())])
    for name in driven:
        spread([Coupling(name, leader=name, multiplier=1, offset=0)])
    followers = {coupling.follower for coupling in couplings}
    # A chain's first joint sets the rest.
    for name in sorted(filter(None, steps), key=followers.__contains__):
        if name not in known:
            spread([fixed_at(name, model.joint(name).qpos0[0])])
    return {name: coupling for name, coupling in known.items() if name not in driven}


def _joints_between(model: Any, bodies: Sequence[int]) -> set[int]:
    paths = []
    for body in bodies:
        path: set[int] = set()
        while body:
            path.update(np.flatnonzero(model.jnt_bodyid == body).tolist())
            body = model.body_parentid[body]
        paths.append(path)
    return set.union(*paths) - set.intersection(*paths)


def _tendon_joints(model: Any, tendon: int) -> set[int]:
    wraps = slice(model.tendon_adr[tendon], model.tendon_adr[tendon] + model.tendon_num[tendon])
    kinds, objects = model.wrap_type[wraps], model.wrap_objid[wraps]
    if kinds[0] == WRAP.mjWRAP_JOINT:
        return set(objects.tolist())
    return _joints_between(model, model.site_bodyid[objects[kinds == int(WRAP.mjWRAP_SITE)]])


def _tied_joints(model: Any, equality: int) -> set[int]:
    """The joints that an equality constrains, unless it is a mimic joint or a handle for a simulator's user."""
    kind = model.eq_type[equality]
    ends = [end for end in (int(model.eq_obj1id[equality]), int(model.eq_obj2id[equality])) if end >= 0]
    if not model.eq_active0[equality] or _is_linear(model, equality):
        return set()
    if kind == EQUALITY.mjEQ_JOINT:
        return set(ends)
    if kind == EQUALITY.mjEQ_TENDON:
        return set().union(*(_tendon_joints(model, tendon) for tendon in ends))
    if kind not in (int(EQUALITY.mjEQ_CONNECT), int(EQUALITY.mjEQ_WELD)):
        return set()
    bodies = model.site_bodyid[ends] if model.eq_objtype[equality] == mujoco.mjtObj.mjOBJ_SITE else ends
    return set() if (model.body_mocapid[bodies] >= 0).any() else _joints_between(model, bodies)


def _sprung_joints(model: Any) -> set[int]:
    """The joints with a spring and no actuator: the file means them to give way."""
    sprung = set(np.flatnonzero(model.jnt_stiffness).tolist())
    sprung.update(
        *(_tendon_joints(model, tendon) for tendon in np.flatnonzero(model.tendon_stiffness).tolist())
    )
    for kind, (target, _) in zip(model.actuator_trntype, model.actuator_trnid, strict=True):
        if kind == mujoco.mjtTrn.mjTRN_TENDON:
            sprung -= _tendon_joints(model, target)
        elif kind == mujoco.mjtTrn.mjTRN_JOINT:
            sprung.discard(target)
    return {joint for joint in sprung if model.jnt_type[joint] != JOINT.mjJNT_FREE}


def _reachable(start: set[int], groups: list[set[int]]) -> set[int]:
    grown = start.union(*(group for group in groups if group & start))
    return start if grown == start else _reachable(grown, groups)


def _add_equality(spec: Any, model: Any, coupling: Coupling) -> None:
    """It carries a follower's load to its leader in a simulation. The leader's stops are the linkage's."""
    follower, leader, multiplier, offset = coupling
    equality = spec.add_equality(type=EQUALITY.mjEQ_JOINT, name1=follower, name2=leader or "", active=True)
    reference = multiplier * model.joint(leader).qpos0[0] if leader else 0
    equality.data[:5] = offset + reference - model.joint(follower).qpos0[0], multiplier, 0, 0, 0
    spec.joint(follower).limited = mujoco.mjtLimited.mjLIMITED_FALSE
    spec.option.disableflags &= ~int(
        mujoco.mjtDisableBit.mjDSBL_EQUALITY | mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
    )


def _remove_joints(spec: Any, model: Any, kept: set[int], equalities: set[int], notes: Notes) -> None:
    """Keep only these joints and equalities, and nothing that names the others."""
    unused = [equality for equality in spec.equalities if equality.id not in equalities]
    unused += [joint for joint in spec.joints if joint.id not in kept]
    for tendon in spec.tendons:
        joints = _tendon_joints(model, tendon.id)
        if model.wrap_type[model.tendon_adr[tendon.id]] == WRAP.mjWRAP_JOINT and joints - kept:
            unused.append(tendon)
            if joints & kept:
                notes.add("Tendons over a joint that was fixed, left out", tendon.name)
    # The rig has its own actuators. One of the file's stays only for the rotor inertia or damping that it adds.
    gone = {element.name for element in unused}
    unused += [a for a in spec.actuators if a.target in gone or not (a.armature or np.any(a.damping))]
    for element in (*unused, *spec.flexes):
        spec.delete(element)


def _note_joint(model: Any, joint: int, is_passive: bool, notes: Notes) -> None:
    if is_passive:
        done = "Passive joints, which move in the mock while the controller takes them to stand still"
    elif model.jnt_type[joint] == JOINT.mjJNT_FREE:
        done = FLOATING
    else:
        done = "Joints that the rig does not list, fixed at zero"
    notes.add(
        done, model.joint(joint).name or f"that of {model.body(model.jnt_bodyid[joint]).name or 'a body'}"
    )


def assign_roles(
    spec: Any, model: Any, couplings: list[Coupling], driven: Sequence[str], notes: Notes
) -> Roles:
    """Edit `spec`, which compiled to `model`, so that only what the driven joints move can move."""
    ids = {name: joint for joint in range(model.njnt) if (name := model.joint(joint).name)}
    for name in driven:
        if name not in ids:
            raise ValueError(f"joints.{name}: the model has no joint of this name; it has {', '.join(ids)}")
    follows = _follow(model, couplings, driven)
    ties = [_tied_joints(model, equality) for equality in range(model.neq)]
    pairs = [
        {ids[c.follower], ids[c.leader] if c.leader and c.multiplier else ids[c.follower]} for c in couplings
    ]
    listed = {ids[name] for name in driven}
    moved = _reachable(listed, ties + pairs)
    # A follower that stands still is deleted like any fixed joint, unless it stands away from zero.
    followers = [
        coupling
        for name, coupling in follows.items()
        if coupling.leader or (ids[name] not in moved and coupling.offset != model.joint(name).qpos0[0])
    ]
    placed = listed | {ids[coupling.follower] for coupling in followers}
    passive = (moved - placed) | (_sprung_joints(model) - moved.union(*ties, *pairs))
    for joint in range(model.njnt):
        if joint not in placed:
            _note_joint(model, joint, joint in passive, notes)

    # What ties passive joints stays MuJoCo's to solve, as the file has it.
    equalities = {
        index
        for index, tie in enumerate(ties)
        if tie & moved
        or (model.eq_active0[index] and _is_linear(model, index) and model.eq_obj1id[index] in passive)
    }
    _remove_joints(spec, model, placed | passive, equalities, notes)
    for coupling in followers:
        _add_equality(spec, model, coupling)
    looped = moved & set().union(*ties)
    return Roles(followers, [model.joint(joint).name or "an unnamed joint" for joint in sorted(looped)])
