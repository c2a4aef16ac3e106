"""A pose to work about: clear of the limits, of the robot itself and of the floor, and one that it can rise to."""

from collections.abc import Callable
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from hil.core.axes import Array
from hil.description.clearance import FLOOR, Clearance, Pair
from hil.description.mechanics import Mechanics
from hil.init.limits import JointPlan, bounds

FURTHEST = 0.7  # Of the way from the middle of a range to its end.
STEPS = (0.5, 0.25, 0.1)  # Of half the range, or of half a turn if that is less.
# Only for a joint that is still overloaded, such as a weak waist under a heavy trunk.
FINE_STEPS = (0.03, 0.01)
PASSES = 3  # Over all joints with each step. The first mends nearly all that can be.
N_POSES = 30  # Two parts that are close in all of these are built so.
# Of half the range. The first 40 cross all of it, and the others settle in a hollow.
SINKING_STEPS = np.append(np.full(40, 0.05), np.geomspace(0.05, 0.005, 20))
LEAST_FRICTION = 0.01  # Of the torque limit, beyond the model's. Less weight does not make a joint sink.
N_WAY_POSES = 8  # Between where it hangs and home. Weight changes as a sine, so they miss little of its peak.
HEAVY_LIFT = 0.8  # Of the torque limit, which is what the guard lets a learner have.
PROBE = 0.25  # Of the way to the nearer limit: about the size of a sweep.
EASY_LOAD = 0.3  # Of the torque limit. It leaves room for friction and motion.
# The hand's speed in its slowest direction over that in its fastest. At 0 it is in a singularity.
DEXTEROUS = 0.25
# What each costs, beside the square of a joint's distance from the preferred pose in half ranges.
TOUCH_COST, LOAD_COST, LIFT_COST, SINGULARITY_COST, PROBE_COST = 100, 50, 500, 1, 0.5


class Home(NamedTuple):
    pose: Array
    is_clear: bool  # Whether no parts overlap there, apart from those that always do.
    stranded: list[str]  # The joints that cannot lift the robot there from where it sinks to without power.


class _Cost:
    def __init__(
        self, joints: list[JointPlan], mechanics: Mechanics, clearance: Clearance, hand: tuple[int, Any]
    ) -> None:
        self.lifts: Callable[[Array], Array] | None = None  # Once it is set, the way to a pose counts too.
        self._mechanics, self._clearance, self._hand = mechanics, clearance, hand
        self._low, self._high = bounds(joints)
        self._torques = np.array([joint.torque_limit for joint in joints])
        self._swings = np.array([joint.scales.swing for joint in joints])
        rng = np.random.default_rng(0)
        poses = rng.uniform(self._low, self._high, (N_POSES, len(joints)))
        near = [clearance.distances_m(pose) for pose in poses]
        always = set(near[0]).intersection(*near)
        # Such a pair may be as close as it is in most poses.
        self._usual_m = {pair: float(np.quantile([each[pair] for each in near], 0.25)) for pair in always}
        # Legs hang from a base that the file puts at z = 0.
        self._has_floor = not any(
            pair[0] == FLOOR and max(each[pair] for each in near) < -clearance.margin_m / 2 for pair in always
        )
        signs = rng.choice([-1, 1], (2, len(joints)))
        self._probes = np.vstack([signs, -signs])

    def shortfalls(self, pose: Array) -> dict[Pair, float]:
        """How much closer than they should be pairs of parts are, in margins."""
        return self._shortfalls(self._clearance.distances_m(pose), self._usual_m)

    def _shortfalls(self, distances_m: dict[Pair, float], least_m: dict[Pair, float]) -> dict[Pair, float]:
        margin_m = self._clearance.margin_m
        return {
            pair: max(least_m.get(pair, margin_m) - distance_m, 0) / margin_m
            for pair, distance_m in distances_m.items()
            if self._has_floor or pair[0] != FLOOR
        }

    def overloads(self, pose: Array) -> Array:
        self._mechanics.place(pose)
        return np.asarray(np.maximum(np.abs(self._mechanics.load()) / self._torques - EASY_LOAD, 0))

    def __call__(self, pose: Array, bound: float) -> float:
        """Once it is over `bound`, the costlier terms are left out."""
        overloads = self.overloads(pose)
        cost = LOAD_COST * float(overloads @ overloads)
        jacobian = self._mechanics.jacobian(*self._hand)
        speeds = np.linalg.svd(jacobian, compute_uv=False)[: np.count_nonzero(jacobian.any(axis=0))]
        if len(speeds) > 1:
            cost += SINGULARITY_COST * max(1 - speeds[-1] / speeds[0] / DEXTEROUS, 0) ** 2
        if cost < bound and self.lifts:
            excess = np.maximum(self.lifts(pose) - HEAVY_LIFT, 0)
            cost += LIFT_COST * float(excess @ excess)
        return cost + self._crowding(pose, bound - cost) if cost < bound else cost

    def _crowding(self, pose: Array, bound: float) -> float:
        """What overlaps costs most, and what is only within the margin, or is in the way of a sweep, little."""
        distances_m = self._clearance.distances_m(pose)
        shortfalls = self._shortfalls(distances_m, self._usual_m).values()
        cost = sum(TOUCH_COST * max(each - 0.75, 0) + each for each in shortfalls)
        # Parts that are always close are held to their distance at home, however close they are elsewhere.
        least_m = {
            pair: max(usual_m, self._clearance.allowance_m(distances_m[pair]))
            for pair, usual_m in self._usual_m.items()
            if pair in distances_m
        }
        reach = np.minimum(PROBE * np.minimum(pose - self._low, self._high - pose), self._swings / 2)
        for signs in self._probes:
            if cost < bound:
                probed = self._shortfalls(self._clearance.distances_m(pose + signs * reach), least_m)
                cost += PROBE_COST * min(sum(probed.values()), 2) / 2
        return cost


def raised_pose(joints: list[JointPlan], mechanics: Mechanics, preferred: Array) -> Array:
    """A pose near `preferred` that is above z = 0, if there is any. From one below, `Clearance` would see no floor."""
    data, moving = mechanics.data, mechanics.model.body_weldid > 0
    drawn = np.random.default_rng(0).uniform(*bounds(joints), (N_POSES, len(joints)))
    poses, heights_m = preferred + np.linspace(0, 1, N_POSES)[:, None] * (drawn - preferred), []
    for pose in poses:
        mechanics.place(pose)
        # Of both ends of a link.
        heights_m.append(np.minimum(data.xpos, 2 * data.xipos - data.xpos)[moving, 2].min())
    return np.asarray(poses[np.argmax(np.array(heights_m) > max(*heights_m, 0) / 2)])


def _sunk(joints: list[JointPlan], mechanics: Mechanics, pose: Array) -> Array:
    """Where joints without brakes come to rest once their drives are off."""
    frictions = np.array([joint.dry_friction + LEAST_FRICTION * joint.torque_limit for joint in joints])
    units, limits = _units(joints), bounds(joints)
    for step in SINKING_STEPS:
        mechanics.place(pose)
        load = mechanics.load()
        pose = np.clip(pose - step * units * np.sign(load) * (np.abs(load) > frictions), *limits)
    return pose


def _lifts(joints: list[JointPlan], mechanics: Mechanics, start: Array, goal: Array) -> Array:
    """The most that each joint needs on the straight way, as a share of its torque limit."""
    dry, torques = np.array([(joint.dry_friction, joint.torque_limit) for joint in joints]).T
    loads = []
    for pose in np.linspace(start, goal, N_WAY_POSES):
        mechanics.place(pose)
        loads.append(np.abs(mechanics.load() + dry * np.sign(goal - start)))
    return np.asarray(np.max(loads, axis=0) / torques)


def _units(joints: list[JointPlan]) -> Array:
    return np.array([min(np.ptp(joint.position_limits) / 2, joint.scales.half_range) for joint in joints])


def _search(
    cost_of: _Cost, start: Array, preferred: Array, box: tuple[Array, Array], units: Array
) -> tuple[float, Array]:
    """One joint at a time. Returns the least cost and its pose."""

    def departure_of(pose: Array) -> float:
        return float(np.sum(((pose - preferred) / units) ** 2))

    pose, least = start, departure_of(start) + cost_of(start, np.inf)
    for step in STEPS + FINE_STEPS:
        moves = np.diag(units) if step in STEPS else np.diag(units)[cost_of.overloads(pose) > EASY_LOAD / 3]
        for _ in range(PASSES):
            before = least
            for move in (sign * step * row for row in moves for sign in (-1, 1)):
                trial = np.clip(pose + move, *box)
                departure = departure_of(trial)
                if departure < least and (cost := departure + cost_of(trial, least - departure)) < least:
                    pose, least = trial, cost
            if least == before:
                break
    return least, pose


def choose_home(
    joints: list[JointPlan],
    mechanics: Mechanics,
    clearance: Clearance,
    hand: tuple[int, Any],
    preferred: Array,
) -> Home:
    """A search from `preferred`. `hand` is a body and a live position in `mechanics`."""
    low, high = bounds(joints)
    middle, half, units = (low + high) / 2, (high - low) / 2, _units(joints)
    box = middle - FURTHEST * half, middle + FURTHEST * half
    cost_of = _Cost(joints, mechanics, clearance, hand)
    preferred = np.where((box[0] <= preferred) & (preferred <= box[1]), preferred, middle)
    _, pose = _search(cost_of, preferred, preferred, box, units)
    sunk = _sunk(joints, mechanics, pose)
    can_rise = _lifts(joints, mechanics, sunk, sunk) < 1  # No home helps one that is stuck on its stop.

    def lifts_to(goal: Array) -> Array:
        return np.where(can_rise, _lifts(joints, mechanics, sunk, goal), 0)

    cost_of.lifts = lifts_to
    if (is_heavy := lifts_to(pose) > HEAVY_LIFT).any():
        # A raised arm is easy to carry, but on the way up it is level. So look on the near side of that too.
        starts = pose, np.where(is_heavy, np.clip(sunk, *box), pose)
        _, other = min((_search(cost_of, each, preferred, box, units) for each in starts), key=itemgetter(0))
        if lifts_to(other).max() < 1:
            pose = other
    places = 2 - np.floor(np.log10(units)).astype(int)
    pose = np.array([round(value, n) + 0.0 for value, n in zip(pose.tolist(), places.tolist(), strict=True)])
    lifts = _lifts(joints, mechanics, _sunk(joints, mechanics, pose), pose)
    return Home(
        pose,
        is_clear=max(cost_of.shortfalls(pose).values(), default=0) <= 1,
        stranded=[joint.name for joint, lift in zip(joints, lifts, strict=True) if lift > 1],
    )
