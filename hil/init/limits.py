"""Each joint's limits, rotor inertia and friction: the model's where it has usable ones, and otherwise guesses."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import mujoco
import numpy as np

from hil.core.axes import Array
from hil.description.mechanics import Mechanics
from hil.description.ratings import Rating
from hil.description.reader import Description
from hil.description.transmissions import read_transmission


class Scales(NamedTuple):
    """What is usual for a kind of joint, in rad or in m."""

    half_range: float  # For a joint without stops.
    widest_range: float  # A wider one stands for none.
    speed: float  # For a joint without a speed limit.
    placeholder_speed: float  # From this on, the number only means "fast".
    top_speed: float  # Of a motor whose speed is not known. A high one makes the guess of its inertia low.
    acceleration: float  # That a motor is built for.
    swing: float  # The most for a first motion, to each side.
    sag: float  # Under the robot's weight, with feedback alone.


HINGE = Scales(
    half_range=3.14,
    widest_range=25.2,
    speed=3,
    placeholder_speed=100,
    top_speed=20,
    acceleration=20,
    swing=1.25,
    sag=0.1,
)
SLIDE = Scales(
    half_range=0.25,
    widest_range=100,
    speed=0.5,
    placeholder_speed=20,
    top_speed=0.5,
    acceleration=4,
    swing=0.5,
    sag=0.02,
)
N_POSES = 40  # Over which a joint's largest load is found. The guess from it has a factor of two to spare.
# Exporters write an effort of 1000 or more to mean "strong". It is believed if the joint could need a 30th of it.
PLACEHOLDER_TORQUE, PLACEHOLDER_EXCESS = 1000, 30
QUICKEST_STROKE_S = 0.01  # No joint crosses its whole range in less.
# Of the strongest on its limb. Arms' wrists have a tenth to a quarter of their shoulders' torque.
WEAKEST_MOTOR = 0.1
# From rest to its top speed at the torque limit. Motors with a small gear take about this, and a UR10e's ten times as
# long. The guess is low on purpose: gains for too little inertia are soft, and gains for too much are unstable.
ROTOR_SPIN_UP_S = 0.005
# Of the torque limit. With more, a reversal would take all that the guard lets a learner have.
MOST_FRICTION = 0.4


@dataclass
class JointPlan:
    """A joint's keys in the rig file."""

    name: str
    is_slide: bool
    position_limits: tuple[float, float]
    speed_limit: float = 0
    torque_limit: float = 0
    rotor_inertia: float = 0
    dry_friction: float = 0
    viscous_friction: float = 0
    guesses: dict[str, str] = field(default_factory=dict)  # The reason, by the key.

    @property
    def scales(self) -> Scales:
        return SLIDE if self.is_slide else HINGE


def rounded(value: float, digits: int = 3, way: Callable[[float], int] = round) -> float:
    if value == 0:
        return 0.0
    places = digits - 1 - math.floor(math.log10(abs(value)))
    return round(way(round(value * 10.0**places, 6)) / 10.0**places, places)


def bounds(joints: list[JointPlan]) -> tuple[Array, Array]:
    low, high = np.array([joint.position_limits for joint in joints]).T
    return low, high


def _with_range(description: Description, name: str) -> JointPlan:
    found = description.whole.joint(name)
    low, high = found.range.tolist()
    joint = JointPlan(name, bool(found.type[0] == mujoco.mjtJoint.mjJNT_SLIDE), (low, high))
    if found.limited[0] and high - low <= joint.scales.widest_range:
        inner = rounded(low, 5, math.ceil), rounded(high, 5, math.floor)
        joint.position_limits = inner if inner[0] < inner[1] else (low, high)
    else:
        middle = float(found.qpos0[0])
        joint.position_limits = middle - joint.scales.half_range, middle + joint.scales.half_range
        joint.guesses["position_limits"] = "the model has no stops"
    return joint


def _needed_torques(description: Description, joints: list[JointPlan]) -> Array:
    """To carry the links and move them briskly, anywhere in the ranges."""
    mechanics, needed = Mechanics(description), np.zeros(len(joints))
    accelerations = np.array([joint.scales.acceleration for joint in joints])
    for pose in np.random.default_rng(0).uniform(*bounds(joints), (N_POSES, len(joints))):
        mechanics.place(pose)
        needed = np.maximum(needed, np.abs(mechanics.load()) + np.diag(mechanics.inertia()) * accelerations)
    return needed


def overburdened_joints(description: Description, joints: list[JointPlan]) -> list[str]:
    """Those whose weight is beyond their torque limit in every pose, as for a wheel's spring."""
    mechanics, loads = Mechanics(description), []
    for pose in np.random.default_rng(0).uniform(*bounds(joints), (N_POSES, len(joints))):
        mechanics.place(pose)
        loads.append(mechanics.load())
    least = np.maximum(np.min(loads, axis=0), -np.max(loads, axis=0))  # Negative if it balances somewhere.
    return [joint.name for joint, load in zip(joints, least, strict=True) if load > joint.torque_limit]


def _carriers(description: Description, joints: list[JointPlan], j: int) -> list[int]:
    """The joints of the same kind from this one to the base."""
    model, bodies = description.model, set()
    body = model.joint(joints[j].name).bodyid[0]
    while body:
        bodies.add(body)
        body = model.body_parentid[body]
    return [
        i
        for i, other in enumerate(joints)
        if other.is_slide == joints[j].is_slide and model.joint(other.name).bodyid[0] in bodies
    ]


def _lacking(key: str, value: float) -> str:
    return f"the model's {value:g} looks like a placeholder" if value else f"the model has no {key}"


def plan_joints(description: Description, ratings: Mapping[str, Rating]) -> list[JointPlan]:
    """A limit that the model states is never raised."""
    joints = [_with_range(description, name) for name in description.joints]
    needed = _needed_torques(description, joints)
    for j, joint in enumerate(joints):
        torque, speed, rotor_inertia, _ = ratings[joint.name]
        # A linkage's motor may be on any of its joints.
        coupled = [each for each in description.followers if each.leader == joint.name]
        if not description.urdf:
            torque += sum(abs(each.multiplier) * ratings[each.follower].torque for each in coupled)
        rotor, dry, viscous = read_transmission(description.model, joint.name, coupled)

        joint.speed_limit = top_speed = speed
        if (
            not 0
            < speed
            < min(joint.scales.placeholder_speed, np.ptp(joint.position_limits) / QUICKEST_STROKE_S)
        ):
            joint.speed_limit, top_speed = joint.scales.speed, joint.scales.top_speed
            joint.guesses["speed_limit"] = _lacking("speed limit", speed)
        need = max(needed[j], WEAKEST_MOTOR * needed[_carriers(description, joints, j)].max())
        need += 2 * dry + viscous * joint.speed_limit / 2
        joint.torque_limit = rounded(torque, 5, math.floor)
        if not torque or torque >= max(PLACEHOLDER_TORQUE, PLACEHOLDER_EXCESS * need):
            joint.torque_limit = rounded(max(2 * need, 1e-3), 2, math.ceil)
            joint.guesses["torque_limit"] = _lacking("torque limit", torque)

        joint.rotor_inertia, joint.dry_friction = rounded(rotor or rotor_inertia, 5), rounded(dry, 5)
        joint.viscous_friction = rounded(viscous, 5)
        if not joint.rotor_inertia:
            joint.rotor_inertia = rounded(ROTOR_SPIN_UP_S * joint.torque_limit / top_speed, 2)
            joint.guesses["rotor_inertia"] = "the model has none"
        if dry > MOST_FRICTION * joint.torque_limit:
            joint.dry_friction = rounded(MOST_FRICTION / 4 * joint.torque_limit, 2)
            joint.guesses["dry_friction"] = f"the model's {dry:g} would take most of the torque limit"
        if viscous * joint.speed_limit > joint.torque_limit:
            joint.speed_limit = rounded(joint.torque_limit / viscous, 2, math.floor)
            joint.guesses["speed_limit"] = "the model's damping takes the whole torque limit at this speed"
    return joints
