"""What controllers and planners may know of the axes that they move: a rig's joints, or a hand's coordinates."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
TORQUE_UNITS = {"rad": "N·m", "m": "N"}  # By the unit of the position.


@dataclass(frozen=True)
class Axes:
    units: dict[str, str]  # Of each axis's position, by its name.
    limits: NDArray[np.void]  # A record of LIMITS_DTYPE for each.
    home: Array

    def __len__(self) -> int:
        return len(self.units)

    @property
    def names(self) -> list[str]:
        return list(self.units)

    @property
    def kinds(self) -> list[tuple[str, str]]:
        """Each joint's name, and whether it is a hinge or a slide."""
        return [(name, "slide" if unit == "m" else "hinge") for name, unit in self.units.items()]

    @property
    def spans(self) -> Array:
        return np.asarray(self.limits["position_high"] - self.limits["position_low"])

    @property
    def room(self) -> Array:
        """Each axis's distance from home to its nearer limit."""
        low, high = self.limits["position_low"], self.limits["position_high"]
        return np.asarray(np.minimum(self.home - low, high - self.home))
