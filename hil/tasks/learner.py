"""The rig file's `[learner]` table, and the learners that every task knows."""

import math
from typing import Annotated, Any

from pydantic import Field, StrictBool

from hil_drivers.settings import RigPath, Settings

# As keywords of LWPR.
MODELS: dict[str, dict[str, Any]] = {
    "auto": {},
    "rls": {"local": "rls"},
    "pls": {"local": "pls"},
    "linear": {"local": "rls", "metric": 0.0, "max_fields": 1, "extrapolation": math.inf, "trend": False},
}


class LearnerSettings(Settings):
    name: str = "auto"
    options: dict[str, Any] = Field(default_factory=dict)  # Keywords of lwpr_c.LWPR.
    model: RigPath | None = None  # What the controller believes. The rig's own model, if left out.
    residual: StrictBool = False  # Learn only what that model's rigid bodies leave out.
    window_s: Annotated[float, Field(gt=0, le=0.5)] = 0.035
    lead_s: Annotated[float, Field(ge=0, le=0.05)] = 0.006
    memory_s: Annotated[float, Field(ge=0, le=1)] = 0.05

    @property
    def asks_for_physics(self) -> bool:
        """Whether a tracking task may use a hil.Dynamics. The other keys here are for LWPR alone."""
        return self.name == "auto" and not self.residual and not self.options
