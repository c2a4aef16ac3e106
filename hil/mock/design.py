"""Sizes each mock actuator from its joint's limits and inertia."""

import math

import numpy as np

from hil.mock.settings import MockSettings
from hil.mock.setup import SimulatedJoint
from hil.rig.schema import Joint
from hil_drivers.mock.cylinder_sheet import CylinderSheet

# How far the fastest vibration turns in one step of the physics, in rad. Above 2 the steps would diverge.
OIL_TURN_PER_STEP = 0.5
BRISTLE_TURN_PER_STEP = 0.3
# Of a gear's spring with the rotor and the lightest link, so that it rings for a few periods.
GEAR_DAMPING_RATIO = 0.1
SLIDE_M_PER_RAD = 0.01  # A screw's pre-sliding, tens of micrometres, beside a gear's few milliradians.


def least_inertia(simulated: SimulatedJoint, mock: MockSettings, step_s: float) -> float:
    """What the actuator's own moving parts must add for a very light link to be simulated stably."""
    joint = simulated.joint
    # The oil column is stiffest at the end of its stroke, where this factor is 4.8.
    stiffness = 6 * simulated.settings.stall_torque_share * joint.torque_limit / joint.span
    stiffness *= mock.bulk_modulus_pa / mock.supply_pressure_pa
    if simulated.settings.actuator == "geared":
        stiffness = joint.torque_limit / (simulated.settings.gear.wind_up_rad * _travel_per_rad(joint))
    if cylinder := simulated.cylinder:
        shortest_m = simulated.settings.cylinder.dead_share * cylinder.stroke_m
        stiffness = mock.bulk_modulus_pa * sum(cylinder.areas_m2) / shortest_m * cylinder.longest_arm_m**2
    return stiffness * (step_s / OIL_TURN_PER_STEP) ** 2


def _travel_per_rad(joint: Joint) -> float:
    return SLIDE_M_PER_RAD if joint.kind == "slide" else 1


def _design_gear(simulated: SimulatedJoint, inertia: float, rng: np.random.Generator) -> dict[str, float]:
    joint, gear, travel = simulated.joint, simulated.settings.gear, _travel_per_rad(simulated.joint)
    rotor_inertia = gear.rotor_spin_up_s * joint.torque_limit / joint.speed_limit
    stiffness = joint.torque_limit / (gear.wind_up_rad * travel)
    today = rng.lognormal(0, gear.day_spread) if simulated.settings.actuator == "geared" else 1
    return {
        "rotor_inertia": rotor_inertia,
        "stiffness": stiffness,
        "damping": 2 * GEAR_DAMPING_RATIO * math.sqrt(stiffness / (1 / rotor_inertia + 1 / inertia)),
        "backlash": gear.backlash_rad * travel,
        "ripple": gear.ripple_rad * travel,
        "ripple_per_travel": 2
        * gear.ratio
        / travel,  # A strain wave gear errs twice in each turn of its motor.
        "pre_sliding": gear.pre_sliding_rad * travel,
        "dry_torque": today * gear.dry_share * joint.torque_limit,
        "load_share": gear.load_share,
        "viscous_torque": today * gear.viscous_share * joint.torque_limit,
        "speed_limit": joint.speed_limit,
        "warm_loss": gear.warm_loss,
        "warming_s": gear.warming_s,
    }


def _design_cylinder(
    simulated: SimulatedJoint, mock: MockSettings, rng: np.random.Generator
) -> dict[str, object]:
    """The fields of the struct CylinderDesign. They are idle where the rig describes no cylinder."""
    sheet, part = simulated.cylinder or CylinderSheet(), simulated.settings
    supply_pa = mock.supply_pressure_pa if "supply_pressure_pa" in mock.model_fields_set else sheet.supply_pa
    orifice = (1 + part.cylinder.flow_error) * sheet.rated_flow_m3_s / math.sqrt(sheet.rated_drop_pa / 2)
    stall_n = sheet.supply_pa * sheet.areas_m2[0]
    biases = rng.normal(0, part.torque_bias_share, 3) if simulated.cylinder else np.zeros(3)
    return {
        "area_a": sheet.areas_m2[0],
        "area_b": sheet.areas_m2[1],
        "stroke": sheet.stroke_m,
        "dead_length": part.cylinder.dead_share * sheet.stroke_m,
        "supply": supply_pa,
        "bulk_modulus": mock.bulk_modulus_pa,
        "orifice": orifice,
        "overlap": part.valve_deadband if "valve_deadband" in part.model_fields_set else sheet.overlap,
        "leakage": part.leakage * orifice / math.sqrt(2 * supply_pa),
        "seal_preload": part.cylinder.seal_preload_share * stall_n,
        "seal_share": part.cylinder.seal_pressure_share,
        "sensor_lag_s": part.cylinder.sensor_lag_s,
        "pressure_noise": part.torque_noise_share * sheet.supply_pa,
        "pressure_bias": biases[:2] * sheet.supply_pa,
        "force_noise": part.torque_noise_share * stall_n,
        "force_bias": biases[2] * stall_n,
        "mechanism": sheet.mechanism,
        "lever": sheet.lever_m,
        "measured_at": sheet.measured_at_rad,
        "base_pin": sheet.base_pin_m,
        "rod_pin": sheet.rod_pin_m,
        "rocker_pivot": sheet.rocker_pivot_m,
        "coupler_pin": sheet.coupler_pin_m,
    }


def design_actuator(
    simulated: SimulatedJoint, mock: MockSettings, inertia: float, step_s: float, rng: np.random.Generator
) -> dict[str, object]:
    """One joint's actuator, as the fields of the struct Design in hil_drivers/mock/actuator.pxd."""
    joint, part = simulated.joint, simulated.settings
    torque, speed = joint.torque_limit, joint.speed_limit
    resolution = part.encoder_resolution or simulated.encoder_step
    bristle_rad_s = BRISTLE_TURN_PER_STEP / step_s
    return {
        "is_hydraulic": simulated.is_hydraulic,
        "is_geared": part.actuator == "geared",
        "gear": _design_gear(simulated, inertia, rng),
        "has_cylinder": simulated.cylinder is not None,
        "cylinder": _design_cylinder(simulated, mock, rng),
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
        "stiction_ratio": part.stiction_ratio,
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
