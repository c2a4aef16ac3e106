"""What the viewer takes from a run. It loads without viser, in the process that runs the loop."""

from dataclasses import dataclass
from importlib.util import find_spec
from typing import Self

from hil.description.source import ModelFile
from hil.log.rows import Rows
from hil.rig.schema import Rig

REQUIRED = ("time_s", "mode", "fault", "fault_culprit", "fault_detail", "position", "position_desired")
OPTIONAL = (
    *("task_error", "torque_applied", "torque_learned", "torque_feedback", "hand_target", "avoiding"),
    *("contact", "torque_external", "contact_threshold", "fields", "missed_deadlines"),
    *("payload_mass", "payload_mass_deviation", "payload_centre"),
)
WINDOW_S = 5  # Of the plots: a few periods of the usual motions.


@dataclass(frozen=True)
class About:
    name: str
    rate_hz: float
    model_file: ModelFile
    devices: list[str]  # A fault's culprit is an index into them. A run fills them in once it is open.
    floor_m: float | None = None  # If the rig gives a height.

    @classmethod
    def of_rig(cls, rig: Rig) -> Self:
        floor_m = None if isinstance(rig.floor_m, str) else rig.floor_m
        return cls(rig.name, rig.rate_hz, rig.model_file, [], floor_m)


def shown(rows: Rows) -> Rows:
    return rows.only([*REQUIRED, *(name for name in OPTIONAL if name in rows.signals)])


def require_viser() -> None:
    if find_spec("viser") is None:
        raise ValueError("the viewer needs viser: pip install 'lwpr-hil[view]'")
