"""The rig file's keys for the mock. Shares are of the joint's torque_limit or speed_limit."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, NonNegativeFloat, PositiveFloat, StrictBool

from hil_drivers.mock.faults import Injected
from hil_drivers.settings import Settings

Share = Annotated[float, Field(ge=0, le=1)]

KINDS = {kind.name.lower(): kind for kind in Injected}


def _is_known(kind: str) -> str:
    if kind not in KINDS:
        raise ValueError(f"must be one of {', '.join(KINDS)}, not {kind!r:.60}")
    return kind


class Injection(Settings):
    kind: Annotated[str, AfterValidator(_is_known)]
    target: str = "host"  # The name of a link, a joint or a sensor.
    at_s: NonNegativeFloat = 0.0
    duration_s: PositiveFloat | None = None  # For good, if left out.
    amount: float | None = None


class GearSettings(Settings):
    """The defaults are a UR10e's: docs/mock.md says how each was found. Travels are a hinge's, in rad."""

    rotor_spin_up_s: Annotated[float, Field(ge=0.005, le=10)] = 0.06
    wind_up_rad: Annotated[float, Field(ge=0.002, le=0.5)] = 0.025
    backlash_rad: Annotated[float, Field(ge=0, le=0.1)] = 0.0002
    ratio: Annotated[float, Field(ge=1, le=1000)] = 101.0
    ripple_rad: Annotated[float, Field(ge=0, le=0.001)] = 0.0001
    pre_sliding_rad: Annotated[float, Field(ge=0.0005, le=0.1)] = 0.003
    dry_share: Share = 0.05
    load_share: Annotated[float, Field(ge=0, le=0.5)] = 0.08
    viscous_share: Share = 0.2
    day_spread: Annotated[float, Field(ge=0, le=0.3)] = 0.08
    warm_loss: Annotated[float, Field(ge=0, le=0.9)] = 0.15
    warming_s: Annotated[float, Field(ge=1)] = 120.0


class CylinderSettings(Settings):
    """How a cylinder that the rig describes departs from its data sheet."""

    flow_error: Annotated[
        float, Field(ge=-0.9, le=1)
    ] = -0.1  # Valves are sold within a tenth of their rating.
    dead_share: Annotated[float, Field(ge=0.02, le=10)] = 0.2  # Of each chamber's swept volume.
    seal_preload_share: Annotated[float, Field(ge=0, le=0.2)] = 0.005  # Of the stall force.
    seal_pressure_share: Annotated[float, Field(ge=0, le=0.2)] = 0.02
    sensor_lag_s: Annotated[float, Field(ge=0, le=1)] = 0.001


class MockJointSettings(Settings):
    actuator: Literal["hydraulic", "electric", "geared"] | None = None  # By the drive's profile, if left out.

    stall_torque_share: Annotated[float, Field(ge=0.1, le=20)] = 1.5
    no_load_speed_share: Annotated[float, Field(ge=0.1, le=20)] = 1.5
    valve_lag_s: PositiveFloat = 0.002
    valve_deadband: Annotated[float, Field(ge=0, le=0.3)] = 0.005
    leakage: Annotated[float, Field(ge=0, le=0.1)] = 0.001  # Creep at stall, over the no-load speed.
    force_bandwidth_hz: Annotated[float, Field(gt=0, le=100)] = 30.0
    force_integral_s: PositiveFloat = 0.05
    flow_compensation: Share = 0.85

    current_lag_s: PositiveFloat = 0.001
    torque_constant_error: Annotated[float, Field(gt=-1, le=1)] = -0.04
    cogging_share: Share = 0.005

    cylinder: CylinderSettings = Field(default_factory=CylinderSettings)
    gear: GearSettings = Field(default_factory=GearSettings)

    coulomb_share: Share = 0.02
    stiction_ratio: Annotated[float, Field(ge=1, le=10)] = 1.5
    stribeck_speed_share: Annotated[float, Field(gt=0, le=1)] = 0.01
    viscous_share: Share = 0.04  # At the speed limit.
    hose_share: Share = 0.06  # At either end of the range.

    encoder_resolution: PositiveFloat | None = None  # One count on the wire, if left out.
    encoder_noise_counts: NonNegativeFloat = 0.5
    encoder_offset: float = 0.0  # The true position when the encoder reads zero.
    encoder_bias_counts: NonNegativeFloat = 4.0  # The spread of a further offset, drawn from the seed.
    encoder_delay_s: Annotated[float, Field(ge=0, le=0.005)] = 0.0002
    torque_noise_share: Share = 0.001
    torque_bias_share: Share = 0.005

    # Where the machine differs from what the rig says.
    drive: dict[str, Any] = Field(default_factory=dict)
    holds_when_disabled: StrictBool | None = None


class MockSettings(Settings):
    supply_pressure_pa: Annotated[float, Field(ge=1e6, le=1e8)] = 21e6
    bulk_modulus_pa: Annotated[float, Field(ge=1e7, le=2e9)] = 0.7e9
    rested_s: Annotated[float, Field(ge=0, le=60)] = 0.0  # How long it has stood disabled at the start.
    faults: tuple[Injection, ...] = ()  # Their times count from the first arming.
