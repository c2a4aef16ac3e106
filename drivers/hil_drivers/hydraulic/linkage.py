"""How a cylinder's length follows its joint's position."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from hil_drivers.settings import Scale, Settings

Array = NDArray[np.float64]
Point = tuple[float, float]

N_POSES = 2048  # Straight lines between so many err by less than a microradian.
# Of the longest moment arm. Nearer a dead centre, a millimetre's error in a pin is a large one in the torque.
SHORTEST_ARM_SHARE = 0.1


@dataclass(frozen=True)
class Travel:
    """A linkage at evenly spaced positions over the joint's range."""

    positions: Array
    lengths_m: Array
    arms_m: Array  # The length's derivative: negative where extending lowers the position.


class LinkageSettings(Settings):
    """Pins are (x, y) from the joint's axis, with the position rising from x towards y."""

    arm_m: Scale | None = None
    base_pin_m: Point | None = None
    rod_pin_m: Point | None = None
    rocker_pivot_m: Point | None = None
    coupler_pin_m: Point | None = None
    measured_at_rad: float = 0.0

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        keys = (self.arm_m, self.base_pin_m, self.rod_pin_m, self.rocker_pivot_m, self.coupler_pin_m)
        if [i for i, key in enumerate(keys) if key is not None] not in ([0], [1, 2], [1, 2, 3, 4]):
            raise ValueError(
                "give arm_m alone, or base_pin_m and rod_pin_m, or those two with rocker_pivot_m and coupler_pin_m"
            )
        return self

    def travel(self, low: float, high: float) -> Travel:
        """Raises ValueError if the cylinder cannot drive the joint over all of that range."""
        positions = np.linspace(low, high, N_POSES)
        with np.errstate(all="ignore"):
            lengths_m = self._lengths_m(positions)
            arms_m = np.gradient(lengths_m, positions, edge_order=2)
        if not np.isfinite(arms_m).all():
            raise ValueError(
                f"its bars do not meet at {positions[np.isfinite(lengths_m).argmin()]:.3f} rad, which is within "
                "position_limits; check the pins and measured_at_rad"
            )
        along = arms_m * np.sign(arms_m[np.abs(arms_m).argmax()])
        if along.min() <= SHORTEST_ARM_SHARE * along.max():
            weakest = np.abs(arms_m).argmin()
            raise ValueError(
                f"position_limits reach {'through' if along.min() <= 0 else 'too near'} a dead centre: at "
                f"{positions[weakest]:.3f} rad the moment arm is {1000 * abs(arms_m[weakest]):.0f} mm, and at its "
                f"longest {1000 * along.max():.0f} mm; narrow the limits, or check the pins and measured_at_rad"
            )
        return Travel(positions, lengths_m, arms_m)

    def _lengths_m(self, positions: Array) -> Array:
        if self.base_pin_m is None or self.rod_pin_m is None:
            return positions * (self.arm_m or 0)
        base, rod = np.complex128(complex(*self.base_pin_m)), np.complex128(complex(*self.rod_pin_m))
        turns = positions - self.measured_at_rad
        if self.rocker_pivot_m and self.coupler_pin_m:
            pivot, coupler = complex(*self.rocker_pivot_m), complex(*self.coupler_pin_m)
            base, rod = base - pivot, rod - pivot
            diagonals = coupler * np.exp(1j * turns) - pivot
            side = np.sign(np.angle(rod / (coupler - pivot)))
            cosines = (abs(rod) ** 2 + abs(diagonals) ** 2 - abs(rod + pivot - coupler) ** 2) / (
                2 * abs(rod) * abs(diagonals)
            )
            turns = np.angle(diagonals) + side * np.arccos(cosines) - np.angle(rod)  # Now the rocker's.
        between = np.angle(rod) - np.angle(base) + turns
        return np.asarray(np.sqrt(abs(base) ** 2 + abs(rod) ** 2 - 2 * abs(base * rod) * np.cos(between)))
