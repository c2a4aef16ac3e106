"""Recordings of a made-up geared arm. Pinocchio gives its rigid bodies, and its friction is not the model's."""

from functools import cache
from pathlib import Path

import numpy as np
import pinocchio

import hil
from benchmarks.dynamics.recordings import Recording

URDF = Path(__file__).with_name("arm.urdf")
JOINTS = ["pan", "shoulder", "elbow", "wrist"]
TORQUE_LIMITS = np.array([60.0, 100, 50, 15])
COULOMB = np.array([2.0, 3, 1.5, 0.4])
ROTORS = np.array([0.3, 0.4, 0.15, 0.03])
TOOL = np.array([0.12, 0, 0])  # in the last link's frame


def waves(seed, times_s, speed=1.0):
    """Positions, velocities and accelerations."""
    rng = np.random.default_rng(seed)
    rates = speed * rng.uniform([[0.4], [1.0], [2.0]], [[0.8], [1.6], [3.0]], (3, 4))
    sizes = np.array([[0.6], [0.3], [0.12]])
    angles = rates * times_s[:, None, None] + rng.uniform(0, 2 * np.pi, (3, 4))
    return tuple((sizes * rates**k * np.sin(angles + k * np.pi / 2)).sum(axis=1) for k in range(3))


def rigid_torques(states, mass_factor=1.0, payload_kg=0.0, centre_m=(0, 0, 0)):
    model = pinocchio.buildModelFromUrdf(str(URDF))
    for i, inertia in enumerate(model.inertias):
        model.inertias[i] = pinocchio.Inertia(mass_factor * inertia.mass, inertia.lever, inertia.inertia)
    model.inertias[4] += pinocchio.Inertia(payload_kg, TOOL + centre_m, np.zeros((3, 3)))
    data = model.createData()
    return np.array([pinocchio.rnea(model, data, *state).copy() for state in zip(*states, strict=True)])


def friction(positions, velocities, loads):
    """A spring that slips after 2 mrad, at a Stribeck curve that grows with the load."""
    stretch, stretches = np.zeros(4), []
    for step in np.diff(positions, axis=0, prepend=positions[:1]):
        stretches.append(stretch := np.minimum(np.maximum(stretch + step / 0.002, -1), 1))
    slip = COULOMB * (1 + 0.2 * np.exp(-((velocities / 0.1) ** 2))) + 0.08 * np.abs(loads)
    return slip * stretches + 0.7 * COULOMB * np.sign(velocities) * np.abs(velocities) ** 0.7


def record(
    seed, seconds, *, rate_hz=100, mass_factor=1.15, rests_from_s=np.inf, payloads=(), centre_m=(0, 0, 0)
):
    """Uneven, noisy, and without velocities. `payloads` are (from_s, mass_kg)."""
    rng = np.random.default_rng([seed, 1])
    times_s = np.cumsum(rng.uniform(0.8, 1.2, round(seconds * rate_hz)) / rate_hz)
    # The path's clock stops within a second.
    braked_s = np.clip(times_s - (min(rests_from_s, 1e3) - 1), 0, 1)
    clock_s = np.minimum(times_s, rests_from_s) - braked_s**2 / 2
    pace, slowing = 1 - braked_s[:, None], ((braked_s > 0) & (braked_s < 1))[:, None]
    # It rests reaching out. Upright, friction hides a weight, and a push on the wrist is like one off centre.
    positions, velocities, accelerations = waves(seed if rests_from_s == np.inf else 0, clock_s)
    states = positions, velocities * pace, accelerations * pace**2 - velocities * slowing
    loads = rigid_torques(states, mass_factor)
    for from_s, mass_kg in payloads:
        later = times_s >= from_s
        loads[later] = rigid_torques([part[later] for part in states], mass_factor, mass_kg, centre_m)
    torques = (
        loads + ROTORS * states[2] + friction(*states[:2], loads) + rng.normal(0, 0.05 * COULOMB, loads.shape)
    )
    return Recording(URDF, JOINTS, times_s, positions + rng.normal(0, 2e-6, loads.shape), torques, None)


def pushed(recording, start_s, end_s, external, rise_s=1e-9):
    """The drives hold the path against an external torque."""
    size = np.clip((recording.times_s - start_s) / rise_s, 0, 1) * (recording.times_s < end_s)
    return recording._replace(torques=recording.torques - np.outer(size, external))


@cache
def _trained(seed, has_file):
    dynamics = hil.Dynamics(URDF, JOINTS, hand="tool") if has_file else hil.Dynamics(joints=JOINTS)
    assert dynamics.learn(*record(seed + 1000, 40).rows) == []
    return dynamics


def trained(seed, has_file=True):
    """On a motion that no small seed gives."""
    return _trained(seed, has_file).copy()
