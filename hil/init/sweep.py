"""The size of a first motion that the motors can make."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from hil.core.axes import Array
from hil.description.mechanics import Mechanics
from hil.init.limits import JointPlan, bounds, rounded
from hil.tasks.motions import RAMP_S

RANGE_SHARE, SPEED_SHARE, FREQUENCY_HZ = 0.4, 0.3, 0.5  # The task's defaults.
LEAST_FREQUENCY_HZ = 0.15  # Any slower, and half a minute shows a learner too few reversals.
N_STATES = 100
SWING = 0.85  # Of its reach. The task's drifting swing is seldom larger.
# Of the torque limit: below the 0.8 that the guard lets a learner have, by what friction a model leaves out.
MOST_TORQUE = 0.7
# A joint that friction holds over most of its swing slides too seldom for that friction to be learned.
STICKY_FACTOR = 2
SHRINKAGES = (1, 0.8, 0.6, 0.45, 0.3, 0.2, 0.12, 0.07)


class Sweep(NamedTuple):
    range_share: float
    range_factors: dict[str, int]
    frequency_hz: float
    weights: Array  # The largest torque that keeps each joint still on the way.
    overloaded: list[str]  # The joints that are too weak even so.


def fit_sweep(
    joints: list[JointPlan], mechanics: Mechanics, home: Array, sticky: Collection[str] = ()
) -> Sweep:
    low, high = bounds(joints)
    factors = {joint.name: STICKY_FACTOR for joint in joints if joint.name in sticky}
    room = np.minimum(home - low, high - home) * [factors.get(joint.name, 1) for joint in joints]
    swings, speeds, torques, dry, viscous = np.array(
        [(j.scales.swing, j.speed_limit, j.torque_limit, j.dry_friction, j.viscous_friction) for j in joints]
    ).T
    widest = min(RANGE_SHARE, (swings / room).min())
    phases = np.random.default_rng(0).uniform(0, 2 * np.pi, (N_STATES, len(joints)))
    for shrinkage in SHRINKAGES:
        reach = np.minimum(shrinkage * widest * room, RAMP_S / 3 * speeds)
        frequency_hz = max(shrinkage * FREQUENCY_HZ, LEAST_FREQUENCY_HZ)
        rates_rad_s = np.minimum(2 * np.pi * frequency_hz, SPEED_SHARE * speeds / reach)
        weights, peaks = np.zeros((2, len(joints)))
        for phase in phases:
            offset = SWING * reach * np.sin(phase)
            mechanics.place(home + offset)
            load = mechanics.load()
            moving = viscous * SWING * reach * rates_rad_s * np.cos(phase) - mechanics.inertia() @ (
                rates_rad_s**2 * offset
            )
            weights, peaks = np.maximum(weights, np.abs(load)), np.maximum(peaks, np.abs(load + moving) + dry)
        if (peaks <= MOST_TORQUE * torques).all():
            break
    overloaded = [joint.name for joint, peak in zip(joints, peaks, strict=True) if peak > joint.torque_limit]
    return Sweep(rounded(shrinkage * widest, 2), factors, rounded(frequency_hz, 2), weights, overloaded)
