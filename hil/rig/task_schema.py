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


TaskSettings = Annotated[SweepTask | FigureEightTask | CsvTask, Field(discriminator="kind")]


class LearnerSettings(Settings):
    name: str = "auto"
    options: dict[str, Any] = Field(default_factory=dict)  # Keywords of lwpr_c.LWPR.
    window_s: Annotated[float, Field(gt=0, le=0.5)] = 0.035
    lead_s: Annotated[float, Field(ge=0, le=0.05)] = 0.004
