"""The rig file's keys for a drive that a DBC file describes."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat

from hil_drivers.canbus.settings import CanDriveSettings
from hil_drivers.settings import RigPath, Scale

HexBytes = Annotated[str, Field(pattern=r"^ *([0-9A-Fa-f]{2} *){1,64}$")]
CanId = Annotated[int, Field(ge=0, lt=2**29)]


class DbcSettings(CanDriveSettings):
    dbc: RigPath
    command: str  # Message names.
    feedback: str
    signals: dict[Literal["setpoint", "position", "torque", "status_word", "node"], str]
    constants: dict[str, float] = Field(default_factory=dict)  # The command's other signals.
    feedback_id: CanId | None = None
    enable_frame: HexBytes
    disable_frame: HexBytes
    fault_bits: Annotated[int, Field(ge=0, lt=2**32)] = 0  # Of the status word.
    position_scale: Scale = 1.0  # On top of the file's own.
    torque_scale: Scale = 1.0
    watchdog_s: PositiveFloat  # What the drive's command timeout is set to: no DBC file can say how.
    setup_frames: tuple[tuple[CanId, HexBytes], ...] = ()  # (identifier, payload), sent at every set-up.

    @property
    def measures_torque(self) -> bool:
        return "torque" in self.signals
