"""Sizes each mock actuator from its joint's limits and inertia."""

import math

import numpy as np

from hil.mock.settings import MockSettings
from hil.mock.setup import SimulatedJoint

# How far the fastest vibration turns in one step of the physics, in rad. Above 2 the steps would diverge.
OIL_TURN_PER_STEP = 0.5
BRISTLE_TURN_PER_STEP = 0.3


def least_inertia(simulated: SimulatedJoint, mock: MockSettings, step_s: float) -> float:
    """What the actuator's own moving parts must add for a very light link to be simulated stably."""
    joint = simulated.joint
    # The oil column is stiffest at the end of its stroke, where this factor is 4.8.
    stiffness = 6 * simulated.settings.stall_torque_share * joint.torque_limit / joint.span
    stiffness *= mock.bulk_modulus_pa / mock.supply_pressure_pa
    return stiffness * (step_s / OIL_TURN_PER_STEP) ** 2


def design_actuator(
    simulated: SimulatedJoint, mock: MockSettings, inertia: float, step_s: float, rng: np.random.Generator
) -> dict[str, float]:
    """One joint's actuator, as the fields of the struct Design in hil_drivers/mock/actuator.pxd."""
    joint, part = simulated.joint, simulated.settings
    torque, speed = joint.torque_limit, joint.speed_limit
    resolution = part.encoder_resolution or simulated.encoder_step
    bristle_rad_s = BRISTLE_TURN_PER_STEP / step_s
    return {
        "is_hydraulic": simulated.is_hydraulic,
        "holds_when_disabled": joint.holds_when_disabled,
        "middle": joint.middle + part.encoder_offset,
        "half_span": joint.span / 2,
        "stall_torque": part.stall_torque_share * torque,
        "no_load_speed": part.no_load_speed_share * speed,
        "oil_stiffness": mock.bulk_modulus_pa / mock.supply_pressure_pa,
        "valve_lag_s": part.valve_lag_s,
        "valve_deadband": part.valve_deadband,
        "leakage": part.leakage,
        "force_bandwidth_rad_s": 2 * math.pi * part.force_bandwidth_hz,
        "force_integral_s": part.force_integral_s,
        "flow_compensation": part.flow_compensation,
        "current_lag_s": part.current_lag_s,
        "torque_gain": 1 + part.torque_constant_error,
        "cogging_torque": part.cogging_share * torque,
        "coulomb_torque": part.coulomb_share * torque,
        "stiction_torque": part.stiction_ratio * part.coulomb_share * torque,
        "stribeck_speed": part.stribeck_speed_share * speed,
        "viscosity": part.viscous_share * torque / speed,
        "bristle_stiffness": inertia * bristle_rad_s**2,
        "bristle_damping": inertia * bristle_rad_s,
        "hose_torque": part.hose_share * torque,
        "encoder_resolution": resolution,
        "encoder_noise": part.encoder_noise_counts * resolution,
        "encoder_offset": part.encoder_offset + rng.normal(0, part.encoder_bias_counts * resolution),
        "encoder_delay_s": part.encoder_delay_s,
        "torque_noise": part.torque_noise_share * torque,
        "torque_bias": rng.normal(0, part.torque_bias_share * torque),
    }
