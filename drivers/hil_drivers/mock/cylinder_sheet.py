"""What a rig tells the mock about a cylinder."""

from dataclasses import dataclass

from hil_drivers.mock.cylinder import Mechanism

Point = tuple[float, float]


@dataclass(frozen=True)
class CylinderSheet:
    """The figures of its data sheet, of its valve's and of the drawing. The defaults describe none."""

    areas_m2: tuple[float, float] = (0, 0)
    stroke_m: float = 0
    supply_pa: float = 1
    rated_flow_m3_s: float = 0
    rated_drop_pa: float = 1  # Over both edges that the oil passes.
    overlap: float = 0
    longest_arm_m: float = 0  # Only to judge how light a link can be simulated.
    mechanism: Mechanism = Mechanism.LEVER
    lever_m: float = 0
    measured_at_rad: float = 0
    base_pin_m: Point = (0, 0)
    rod_pin_m: Point = (0, 0)
    rocker_pivot_m: Point = (0, 0)
    coupler_pin_m: Point = (0, 0)
