"""Reads and replaces the rotor inertia and friction of driven joints."""

from collections.abc import Mapping, Sequence
from typing import Any

import mujoco
import numpy as np

from hil.description.joints import Coupling
from hil.description.source import Transmission


def actuators_on(model: Any, joint: str) -> list[int]:
    is_on_joint = model.actuator_trntype == int(mujoco.mjtTrn.mjTRN_JOINT)
    return list(np.flatnonzero(is_on_joint & (model.actuator_trnid[:, 0] == model.joint(joint).id)))


def _ratios(name: str, followers: Sequence[Coupling]) -> dict[str, float]:
    return {name: 1} | {each.follower: each.multiplier for each in followers if each.leader == name}


def read_transmission(model: Any, name: str, followers: Sequence[Coupling]) -> tuple[float, float, float]:
    """The fields of a `Transmission`, with 0 where the model has none."""
    rotor = dry = viscous = 0.0
    for part, ratio in _ratios(name, followers).items():
        joint, actuators = model.joint(part), actuators_on(model, part)
        gears = model.actuator_gear[actuators, 0] ** 2
        rotor += ratio**2 * float(joint.armature[0] + gears @ model.actuator_armature[actuators])
        dry += abs(ratio) * float(joint.frictionloss[0])
        viscous += ratio**2 * float(joint.damping[0] + gears @ model.actuator_damping[actuators])
    return rotor, dry, viscous


def replace_transmissions(
    spec: Any, transmissions: Mapping[str, Transmission], followers: Sequence[Coupling]
) -> None:
    """The driven joint gets the whole of each value, and its followers and actuators none."""
    for name, (rotor, dry, viscous) in transmissions.items():
        parts = _ratios(name, followers)
        actuators = [actuator for actuator in spec.actuators if actuator.target in parts]
        for element in (*map(spec.joint, parts), *actuators):
            if rotor is not None:
                element.armature = 0
            if viscous is not None:
                element.damping[:] = 0
        joint = spec.joint(name)
        if rotor is not None:
            joint.armature = rotor
        if viscous is not None:
            joint.damping[0] = viscous
        if dry is not None:
            for part in parts:
                spec.joint(part).frictionloss = dry * (part == name)
