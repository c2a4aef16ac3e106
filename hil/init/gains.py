"""Feedback gains that carry the weight and overcome friction, as far as the loop's delay lets them.

With inertia M and damping gains K, the joints' velocity loops have the crossover frequencies eig(M⁻¹K). A delay makes
the highest one unstable first, and it can be many times any joint's own K/M: where links share an axis or lie in line,
they move against each other with almost no inertia.
"""

import numpy as np

from hil.core.axes import Array
from hil.description.mechanics import Mechanics
from hil.init.limits import JointPlan, bounds, rounded

# From a joint's velocity to its torque: the reply's age, the difference of two readings, and the command's hold,
DELAY_PERIODS = 2
DELAY_S = 0.004  # and the velocity's filter, the bus and the current loop.
# Over the delay. The sampled loop turns unstable at 1.4 to 1.6, so half the inertia is still safe.
CROSSOVER = 0.6
# kp/kd, over the delay. At that crossover the first gives a damping ratio of 0.5. The second gives 0.37, and is for
# joints that would otherwise be too soft for their weight or their friction.
CORNER, HIGHEST_CORNER = 0.2, 0.35
SOFTEST_RAD_S = 12  # A joint's own frequency. Well above a sweep's, so that nothing resonates.
DAMPING_RATIO = 0.7
UNKNOWN_FRICTION = 0.05  # Of the torque limit, beyond the model's. A UR10e's joints have 0.03 to 0.06.
STICKING = 0.5  # Of the sag that is allowed: how far friction may leave a joint behind.
SAG_PER_RANGE = 0.04
STICKY = 0.15  # Of the range: about the largest swing of a sweep.
FALLING_SPEED = 0.5  # Of the speed limit, when a joint is left to feedback with its whole weight.
COUNT_TORQUE = 0.03  # Of the torque limit: what a step of one count may cause. More would shake the joint.
N_POSES = 100
MOST_ROUNDS = 200  # Each lowers the gains by a twentieth or more, and robots take under thirty.


def _mobilities(joints: list[JointPlan], mechanics: Mechanics, home: Array) -> Array:
    """M⁻¹ over the whole ranges, with the poses in which axes tend to line up."""
    low, high = bounds(joints)
    rng, zero = np.random.default_rng(0), np.clip(0, low, high)
    poses = rng.uniform(low, high, (N_POSES, len(joints)))
    poses[::2] = np.where(rng.random(poses[::2].shape) < 0.5, zero, poses[::2])
    inertias = []
    for pose in (home, zero, *poses):
        mechanics.place(pose)
        inertias.append(mechanics.inertia(passive_gives_way=True))
    return np.asarray(np.linalg.inv(inertias))


def _limit_crossover(kd: Array, mobilities: Array, highest_rad_s: float) -> Array:
    """Lower the gains of the joints that take part in modes that are too fast, each by its part."""
    kd = np.minimum(kd, highest_rad_s / np.diagonal(mobilities, axis1=1, axis2=2).max(axis=0))
    for _ in range(MOST_ROUNDS):
        rates, modes = np.linalg.eigh(mobilities * np.sqrt(np.outer(kd, kd)))
        if rates.max() <= highest_rad_s:
            return np.asarray(kd)
        parts = modes**2 / (modes**2).max(axis=1, keepdims=True)
        excess = np.where(rates > highest_rad_s, np.clip(np.log(rates / highest_rad_s), 0.05, 0.2), 0)
        kd = kd * np.exp(-(parts * excess[:, None, :]).max(axis=(0, 2)))
        mobilities = mobilities[rates.max(axis=1) > highest_rad_s]  # Lower gains make no mode faster.
    return np.asarray(kd * highest_rad_s / rates.max())


def choose_gains(
    joints: list[JointPlan],
    mechanics: Mechanics,
    home: Array,
    weights: Array,
    position_steps: Array,
    rate_hz: float,
) -> tuple[list[float], list[float]]:
    """kp and kd, for joints that must carry `weights` and whose encoders count in `position_steps`."""
    low, high = bounds(joints)
    sags, speeds, torques, dry = np.array(
        [(joint.scales.sag, joint.speed_limit, joint.torque_limit, joint.dry_friction) for joint in joints]
    ).T
    sags = np.minimum(sags, SAG_PER_RANGE * (high - low))
    friction = dry + UNKNOWN_FRICTION * torques
    delay_s = DELAY_PERIODS / rate_hz + DELAY_S
    mechanics.place(home)
    inertias = np.diag(mechanics.inertia())

    kp = np.max([inertias * SOFTEST_RAD_S**2, weights / sags, friction / (STICKING * sags)], axis=0)
    kd = np.max(
        [
            2 * DAMPING_RATIO * np.sqrt(kp * inertias),
            kp * delay_s / CORNER,
            weights / (FALLING_SPEED * speeds),
        ],
        axis=0,
    )
    kd = np.minimum(kd, COUNT_TORQUE * torques * delay_s / 2 / position_steps)
    kd = _limit_crossover(kd, _mobilities(joints, mechanics, home), CROSSOVER / delay_s)
    least_kp = np.maximum(weights / (2 * sags), friction / (SAG_PER_RANGE * (high - low)))
    kp = np.minimum(kp, np.clip(least_kp, kd * CORNER / delay_s, kd * HIGHEST_CORNER / delay_s))
    return [rounded(gain) for gain in kp.tolist()], [rounded(gain) for gain in kd.tolist()]


def sticky_joints(joints: list[JointPlan], kp: list[float]) -> list[str]:
    """Those that feedback alone may not get moving in a sweep."""
    return [
        joint.name
        for joint, gain in zip(joints, kp, strict=True)
        if joint.dry_friction + UNKNOWN_FRICTION * joint.torque_limit
        > gain * STICKY * np.ptp(joint.position_limits)
    ]
