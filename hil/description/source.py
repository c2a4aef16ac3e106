"""Which file describes a robot, and which of its joints and bodies a rig uses."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class ModelFile:
    path: Path | None  # None if the rig names no model.
    key: str  # Where the rig names it.
    joints: list[tuple[str, str]]  # Each one's name, and "hinge" or "slide", in the rig's order.
    hand: str | None
