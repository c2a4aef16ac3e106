"""What is known of one drive after its trials."""

from dataclasses import dataclass, field
from typing import NamedTuple

from hil.check.report import Aspect, Mistake, Verdict


class Sighting(NamedTuple):
    """What a person saw of a move."""

    joint: str | None  # None if nothing moved visibly.
    travel: float = 0.0  # In rad or m, positive in the model's positive direction. A rough guess will do.


@dataclass
class Evidence:
    """Torques and positions are as the driver gives them, so a wrong scale is in them. None is not known."""

    reading: float
    sign: int | None = None  # Of the reading's acceleration under a positive torque.
    load: float | None = None  # The torque that keeps it still,
    load_doubt: float = 0.0  # give or take this.
    least_load: float | None = None  # Its size, where the cap kept it from being reached.
    # Torques that did not carry the joint, each with the acceleration of its reading.
    falls: list[tuple[float, float]] = field(default_factory=list)
    friction: tuple[float, float] | None = None  # Least and most.
    inertia: tuple[float, float] | None = None
    sightings: list[tuple[float, Sighting]] = field(default_factory=list)  # With the reading's own travel.
    verdicts: dict[Aspect, Verdict] = field(default_factory=dict)
    findings: list[Mistake] = field(default_factory=list)
    # What a wrong sign, scale or node would cause too. It becomes a finding if none of those is found.
    symptoms: list[tuple[Aspect, Mistake]] = field(default_factory=list)
    stopped_by: str = ""  # Why the trials ended early.
