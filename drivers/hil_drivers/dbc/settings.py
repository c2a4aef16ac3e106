"""The rig file's keys for a drive that a DBC file describes."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveFloat, model_validator

from hil_drivers.canbus.settings import CanDriveSettings
from hil_drivers.dbc.cyclic import MOST_STEPS
from hil_drivers.settings import RigPath, Scale, Settings

HexBytes = Annotated[str, Field(pattern=r"^ *([0-9A-Fa-f]{2} *){0,64}$")]
CanId = Annotated[int, Field(ge=0, lt=2**29)]
Word = Annotated[int, Field(ge=0, lt=2**32)]
Role = Literal["setpoint", "position", "torque", "status_word", "error_code", "node"]


class FrameSettings(Settings):
    """A frame that never changes: a message of the file with its signals' values, or plain bytes."""

    message: str | None = None
    values: dict[str, float] = Field(default_factory=dict)
    id: CanId | None = None
    data: HexBytes | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_short_forms(cls, given: Any) -> Any:
        if isinstance(given, list | tuple) and len(given) == 2:
            return {"id": given[0], "data": given[1]}
        return {"data": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if self.message is None and self.data is None:
            raise ValueError("a frame needs a message of the file, or its data in hex")
        if self.data is not None and self.values:
            raise ValueError("a frame has either values or data; remove one")
        return self


class FeedbackSettings(Settings):
    message: str
    values: dict[str, float] = Field(default_factory=dict)  # Other frames are not this message.
    request: Literal["remote"] | FrameSettings | None = None
    period_s: Annotated[float, Field(ge=0.0001, le=1)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_its_name(cls, given: Any) -> Any:
        return {"message": given} if isinstance(given, str) else given


class IdentifierSignal(Settings):
    """A DBC file cannot describe data inside an identifier."""

    message: str
    name: str
    start_bit: Annotated[int, Field(ge=0, le=28)]
    width: Annotated[int, Field(ge=1, le=29)]
    signed: bool = False
    scale: Scale = 1.0
    offset: float = 0.0


def _listed(given: object) -> object:
    return [given] if isinstance(given, str | Mapping | Settings) else given


Steps = Annotated[tuple[FrameSettings, ...], BeforeValidator(_listed), Field(max_length=MOST_STEPS - 1)]


class DbcSettings(CanDriveSettings):
    dbc: RigPath
    node_step: Annotated[int, Field(ge=0, lt=2**29)] = 1  # From one node's identifiers to the next's.
    command: str  # A message's name.
    feedback: Annotated[
        tuple[FeedbackSettings, ...], BeforeValidator(_listed), Field(min_length=1, max_length=8)
    ]
    signals: dict[Role, str]
    identifier_signals: tuple[IdentifierSignal, ...] = ()
    constants: dict[str, float] = Field(default_factory=dict)  # The command's other signals.
    feedback_id: CanId | None = None
    enable_frame: Steps
    disable_frame: Annotated[Steps, Field(min_length=1)]
    idle_frame: Literal["disable", "command"] = "disable"
    enabled_status: Word | None = None
    disabled_status: Word | None = None
    status_mask: Word | None = None
    fault_bits: Word = 0  # Of the status word.
    position_scale: Scale = 1.0  # On top of the file's own.
    torque_scale: Scale = 1.0
    measured_torque_scale: Scale | None = None  # Where the reading is in another unit than the setpoint.
    watchdog_s: PositiveFloat  # What the drive's command timeout is set to: no DBC file can say how.
    setup_frames: tuple[FrameSettings, ...] = ()

    @property
    def measures_torque(self) -> bool:
        return "torque" in self.signals
