"""The rig file's keys for the task and its learner."""

from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat

from hil_drivers.settings import RigPath, Settings


class SweepTask(Settings):
    """Every joint swings about its home, with drifting amplitude and pace. It needs no model."""

    kind: Literal["sweep"] = "sweep"
    range_share: Annotated[float, Field(gt=0, le=0.95)] = 0.4  # Of the way to the nearer limit.
    speed_share: Annotated[float, Field(gt=0, le=0.9)] = 0.3
    frequency_hz: Annotated[float, Field(gt=0, le=5)] = 0.5  # At most.


class FigureEightTask(Settings):
    """The hand draws an eight, upright in the y-z plane, while all about it drifts."""

    kind: Literal["figure_eight"]
    width_m: PositiveFloat = 0.2
    frequency_hz: Annotated[float, Field(gt=0, le=5)] = 1.3
    drift: Annotated[float, Field(ge=0, le=1.5)] = 1.0


class CsvTask(Settings):
    """The joints follow a file, over and over."""

    kind: Literal["csv"]
    file: RigPath


class GazeTask(Settings):
    """The neck moves the head, and the eyes stay on a target."""

    kind: Literal["gaze"]
    motion: Literal["sine", "irregular"] = "sine"
    amplitude_rad: Annotated[float, Field(ge=0, le=1.5)] = 0.25
    frequency_hz: Annotated[float, Field(gt=0, le=5)] = 0.8
    vestibular_gain: Annotated[float, Field(ge=0, le=2)] = 0.7
    slip_gain_per_s: Annotated[float, Field(ge=0, le=20)] = 4.0
    slip_velocity_gain: Annotated[float, Field(ge=0, lt=1)] = 0.3


TaskSettings = Annotated[SweepTask | GazeTask | FigureEightTask | CsvTask, Field(discriminator="kind")]


class LearnerSettings(Settings):
    name: str = "auto"
    options: dict[str, Any] = Field(default_factory=dict)  # Keywords of lwpr_c.LWPR.
    window_s: Annotated[float, Field(gt=0, le=0.5)] = 0.035
    lead_s: Annotated[float, Field(ge=0, le=0.05)] = 0.004
