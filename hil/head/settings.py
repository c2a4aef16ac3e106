"""The rig file's `[head]` table."""

import math
from typing import Annotated, Self

from pydantic import Field, model_validator

from hil_drivers.settings import Settings, Vector


class HeadSettings(Settings):
    """Which joints are the neck and the eyes. The model says how they lie."""

    neck: Annotated[tuple[str, ...], Field(min_length=1)] = ("neck_tilt", "neck_swing", "neck_pan")
    # Two joints for each eye, the left eye first. The eyes may share either.
    eyes: Annotated[tuple[tuple[str, str], ...], Field(max_length=2)] = ()
    forward: Vector | None = None  # In the model's base frame, with every joint at zero.

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        for names in (self.neck + eye for eye in self.eyes or [()]):
            if repeated := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"{repeated[0]!r} must be named once in the neck, or once in each eye")
        if self.forward is not None and math.hypot(*self.forward[:2]) <= abs(self.forward[2]):
            raise ValueError("forward must be a level direction, such as [-1, 0, 0]")
        return self
