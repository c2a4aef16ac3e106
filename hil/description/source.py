"""Which file describes a robot, and which of its joints and bodies a rig uses."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple


class Transmission(NamedTuple):
    """As felt at a driven joint, with all that mimics it. None leaves the model file's value."""

    rotor_inertia: float | None = None  # kg·m², or kg for a slide.
    dry_friction: float | None = None  # N·m, or N.
    viscous_friction: float | None = None  # N·m·s/rad, or N·s/m.


@dataclass(frozen=True)
class ModelFile:
    path: Path | None  # None if the rig names no model.
    key: str  # Where the rig names it.
    joints: list[tuple[str, str]]  # Each one's name, and "hinge" or "slide", in the rig's order.
    hand: str | None
    # By joint, in place of the file's.
    transmissions: Mapping[str, Transmission] = field(default_factory=dict)
