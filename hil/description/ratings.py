"""What a model file says of each joint's motor. MuJoCo's model keeps only part of that."""

import math
from collections import defaultdict
from contextlib import suppress
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import mujoco
import numpy as np

from hil.description.transmissions import actuators_on
from hil.description.xml_files import parse


class Rating(NamedTuple):
    """A number is 0 where the file has none."""

    torque: float = 0
    speed: float = 0
    rotor_inertia: float = 0  # At the joint, from the tags that MuJoCo passes over.
    is_actuated: bool = True


def _positive(element: Element | None, key: str) -> float:
    with suppress(ValueError):
        if element is not None and 0 < (value := float(element.get(key, 0))) < math.inf:
            return value
    return 0


def urdf_ratings(urdf: str) -> dict[str, Rating]:
    """URDF has no tag for rotor inertia, so Drake's are read. A joint with an effort of exactly 0 is passive."""
    robot, rotors = parse(urdf.encode()), {}
    for transmission in robot.iterfind("transmission[joint][actuator]"):
        tags = {tag.tag: _positive(tag, "value") for tag in transmission.iterfind("actuator/*")}
        rotor_inertia = tags.get("drake:rotor_inertia", 0) * tags.get("drake:gear_ratio", 1) ** 2
        rotors[transmission.findall("joint")[0].get("name")] = rotor_inertia
    # MuJoCo makes three of a planar joint.
    ratings = defaultdict[str, Rating](lambda: Rating(is_actuated=False))
    for joint in robot.iterfind("joint"):
        name, limit = joint.get("name", ""), joint.find("limit")
        torque, speed = _positive(limit, "effort"), _positive(limit, "velocity")
        is_actuated = bool(limit is None or torque or "effort" not in limit.attrib)
        ratings[name] = Rating(torque, speed, rotors.get(name, 0), is_actuated)
    return ratings


def _force(model: Any, actuator: int) -> float:
    """The most that it can exert in both directions, before its gear."""
    limits = [math.inf]
    if model.actuator_forcelimited[actuator]:
        limits.append(np.abs(model.actuator_forcerange[actuator]).min())
    is_motor = (
        model.actuator_gaintype[actuator] == mujoco.mjtGain.mjGAIN_FIXED
        and model.actuator_biastype[actuator] == mujoco.mjtBias.mjBIAS_NONE
    )
    if is_motor and model.actuator_ctrllimited[actuator]:
        limits.append(np.abs(model.actuator_gainprm[actuator, 0] * model.actuator_ctrlrange[actuator]).min())
    return float(min(limits))


def _levers(model: Any, joint: Any) -> dict[int, float]:
    """The joint's torque for a unit of each actuator's force, directly or through a fixed tendon."""
    levers = dict.fromkeys(actuators_on(model, joint.name), 1.0)
    is_wrapped = (model.wrap_type == int(mujoco.mjtWrap.mjWRAP_JOINT)) & (model.wrap_objid == joint.id)
    for actuator in np.flatnonzero(model.actuator_trntype == int(mujoco.mjtTrn.mjTRN_TENDON)):
        tendon = model.actuator_trnid[actuator, 0]
        wraps = slice(model.tendon_adr[tendon], model.tendon_adr[tendon] + model.tendon_num[tendon])
        if lever := model.wrap_prm[wraps] @ is_wrapped[wraps]:
            levers[int(actuator)] = lever
    return {actuator: abs(lever * model.actuator_gear[actuator, 0]) for actuator, lever in levers.items()}


def mjcf_ratings(model: Any) -> dict[str, Rating]:
    """MJCF has no speed limits."""
    ratings = {}
    for joint in map(model.joint, range(model.njnt)):
        if joint.name:
            levers = _levers(model, joint)
            torque = sum(lever * _force(model, actuator) for actuator, lever in levers.items()) or math.inf
            if model.jnt_actfrclimited[joint.id]:
                torque = min(torque, np.abs(model.jnt_actfrcrange[joint.id]).min())
            ratings[joint.name] = Rating(float(torque) if torque < math.inf else 0, is_actuated=bool(levers))
    return ratings
