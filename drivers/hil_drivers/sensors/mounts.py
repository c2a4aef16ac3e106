"""Where a model's sensors sit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Mount(NamedTuple):
    body: str | None  # A link of the model. None is the hand's.
    axes: NDArray[np.float64] = np.eye(3)  # The sensor's frame, as columns in the link's.


@dataclass(frozen=True)
class Mounts:
    """Those of a rig's head. They are empty for a rig without one."""

    sensors: Mapping[str, Mount] = field(default_factory=dict)  # By the sensor's name.
    eyes: Sequence[Mount] = ()  # Each looks along its x.
    target_m: Sequence[float] = (1.0, 0.0, 0.0)  # A point that the eyes see.

    def sensor(self, name: str, body: str | None) -> Mount:
        """`body` is the mock's own choice. Any link but the head's lends the sensor its own frame."""
        usual = self.sensors.get(name, Mount(None))
        return usual if body in (None, usual.body) else Mount(body)

    def cameras(self, bodies: Sequence[str]) -> list[Mount]:
        """Any link but an eye's looks along its own x."""
        named = [next((eye for eye in self.eyes if eye.body == body), Mount(body)) for body in bodies]
        return named or list(self.eyes) or [Mount(None)]
