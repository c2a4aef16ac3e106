"""From a URDF, xacro or MJCF file to a `Robot`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import mujoco
import numpy as np
from numpy.typing import NDArray

from hil.description.joints import Coupling
from hil.description.reader import read_description
from hil.description.source import Transmission
from hil.description.transmissions import read_transmission
from hil.dynamics.robot import LARGEST, MAX_JOINTS, MAX_LINKS, Joint, Link, Robot

Floats = NDArray[np.float64]
INERTIA_ORDER = np.tril_indices(3)  # xx, xy, yy, xz, yz, zz


class _Frame(NamedTuple):
    """A link in the world, in the file's reference pose."""

    parent: int
    joint: Any  # MuJoCo's, or None for the payload.
    origin: Floats
    axes: Floats


def _inertial(model: Any, data: Any, body: int, frame: _Frame) -> Floats:
    mass = model.body_mass[body]
    centre = frame.axes.T @ (data.xipos[body] - frame.origin)
    principal = frame.axes.T @ data.ximat[body].reshape(3, 3)
    inertia = principal * model.body_inertia[body] @ principal.T
    inertia += mass * (centre @ centre * np.eye(3) - np.outer(centre, centre))
    return np.array([mass, *mass * centre, *inertia[INERTIA_ORDER]])


def _find_hand(model: Any, data: Any, name: str | None, last_joint: str) -> tuple[int, Floats]:
    """Its body, and its place in the world."""
    if name is None:
        body = model.joint(last_joint).bodyid[0]
        return body, data.xipos[body]
    if mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_SITE, name) >= 0:
        return model.site(name).bodyid[0], data.site(name).xpos
    if mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_BODY, name) >= 0:
        return model.body(name).id, data.body(name).xpos
    raise ValueError(f"hand: the model has no site or body named {name!r}")


def _is_slide(joint: Any) -> bool:
    if joint.type[0] not in (int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE)):
        raise ValueError(f"joints: {joint.name!r} is neither a hinge nor a slide")
    return bool(joint.type[0] == mujoco.mjtJoint.mjJNT_SLIDE)


def _driven_joint(model: Any, name: str, couplings: Sequence[Coupling]) -> Joint:
    """A leader bears its followers' rotors, dampers and springs."""
    rotor_inertia, dry_friction, damping = read_transmission(model, name, couplings)
    stiffness = spring_torque = 0
    for follower, leader, ratio, offset in couplings:
        if leader == name:
            part = model.joint(follower)
            stiffness += ratio**2 * part.stiffness[0]
            spring_torque += ratio * part.stiffness[0] * (offset - part.qpos_spring[0])
    joint = model.joint(name)
    has_stops = joint.limited[0] and np.abs(joint.range).max() <= LARGEST  # Gazebo writes ±1e16 for none.
    return Joint(
        name=name,
        is_slide=_is_slide(joint),
        limits=tuple(joint.range) if has_stops else None,
        rotor_inertia=rotor_inertia,
        damping=damping,
        dry_friction=dry_friction,
        stiffness=stiffness,
        spring_torque=spring_torque,
    )


def read_robot(
    path: Path,
    joints: Sequence[str] | None,
    hand: str | None,
    transmissions: Mapping[str, Transmission] | None = None,
) -> Robot:
    """Joints that are not listed and follow none that is stand where the file puts them."""
    description = read_description(path, joints, transmissions)
    model, names = description.model, description.joints
    if description.closed_loop:
        raise ValueError(
            f"model: {path}: an equality closes a loop through {', '.join(description.closed_loop)}, and only "
            "trees and mimic joints are modelled; give n_joints in place of the file"
        )
    couplings = [Coupling(name, name, 1, 0) for name in names] + description.followers
    if not 1 <= len(names) <= MAX_JOINTS or len(couplings) >= MAX_LINKS:
        raise ValueError(
            f"model: {path}: it has {len(names)} driven joints and {len(couplings)} in all, and the limits are "
            f"1 to {MAX_JOINTS} and {MAX_LINKS - 1}"
        )
    moved = {coupling.follower: coupling for coupling in couplings}
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    hand_body, hand_place = _find_hand(model, data, hand, names[-1])

    frames: list[_Frame] = []
    link_of_body, payload_link = [-1], -1
    for body in range(1, model.nbody):  # Depth first, so the links that a joint moves are neighbours.
        link, axes = link_of_body[model.body_parentid[body]], data.xmat[body].reshape(3, 3)
        for joint in map(model.joint, np.flatnonzero(model.jnt_bodyid == body)):
            if joint.name in moved:
                frames.append(_Frame(link, joint, data.xanchor[joint.id], axes))
                link = len(frames) - 1
        link_of_body.append(link)
        if body == hand_body and link >= 0:
            payload_link = len(frames)
            frames.append(_Frame(link, None, hand_place, axes))
    if payload_link < 0:
        raise ValueError(f"hand: none of the joints moves {hand!r}")
    inertials = np.zeros((len(frames), 10))
    for body, link in enumerate(link_of_body):
        if link >= 0:
            inertials[link] += _inertial(model, data, body, frames[link])

    def describe(frame: _Frame, inertial: Floats) -> Link:
        parent = frames[frame.parent] if frame.parent >= 0 else _Frame(-1, None, np.zeros(3), np.eye(3))
        joint = frame.joint
        _, leader, multiplier, offset = moved[joint.name] if joint else Coupling("", None, 0, 0)
        return Link(
            name=model.body(joint.bodyid[0]).name if joint else "payload",
            joint_name=joint.name if joint else "",
            parent=frame.parent,
            joint=names.index(leader) if leader else -1,
            is_slide=bool(joint) and _is_slide(joint),
            multiplier=multiplier,
            offset=offset - joint.qpos0[0] if joint else 0,
            axis=tuple(frame.axes.T @ data.xaxis[joint.id]) if joint else (0, 0, 1),
            origin=tuple(parent.axes.T @ (frame.origin - parent.origin)),
            rotation=(parent.axes.T @ frame.axes).tolist(),
            inertial=tuple(inertial),
        )

    description.notes.warn(path)
    has_gravity = not model.opt.disableflags & int(mujoco.mjtDisableBit.mjDSBL_GRAVITY)
    return Robot(
        joints=tuple(_driven_joint(model, name, couplings) for name in names),
        links=tuple(map(describe, frames, inertials)),
        payload_link=payload_link,
        gravity=tuple(model.opt.gravity * has_gravity),
        urdf=description.urdf,
    )
