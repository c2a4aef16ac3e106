"""The rig file's `[head]` table."""

from typing import Annotated

from pydantic import Field

from hil.core.axes import Axes
from hil_drivers.settings import Settings


class HeadSettings(Settings):
    """Which joints are the neck and the eyes, for calibration and the gaze task."""

    neck: tuple[str, str, str] = ("neck_tilt", "neck_swing", "neck_pan")
    # Pan and tilt, the left eye first.
    eyes: Annotated[tuple[tuple[str, str], ...], Field(max_length=2)] = ()

    def neck_joints(self, axes: Axes) -> list[int]:
        return self._find_joints(axes, "neck", self.neck)

    def eye_joints(self, axes: Axes) -> list[int]:
        if not self.eyes:
            raise ValueError("head.eyes: missing; name the pan and the tilt joint of each eye")
        return self._find_joints(axes, "eyes", tuple(name for eye in self.eyes for name in eye))

    def _find_joints(self, axes: Axes, key: str, names: tuple[str, ...]) -> list[int]:
        hinges = [name for name, kind in axes.kinds if kind == "hinge"]
        named = [name for part in (self.neck, *self.eyes) for name in part]
        for name in names:
            if name not in hinges or named.count(name) > 1:
                raise ValueError(
                    f"head.{key}: {name!r} must be one of this rig's hinges, named once: {', '.join(hinges)}"
                )
        return [axes.names.index(name) for name in names]
