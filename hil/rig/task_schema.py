"""The rig file's keys for the task and its learner."""

from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat, StrictBool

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


class ReachTask(Settings):
    """The hand draws an eight by inverse kinematics. Its coordinates are px with cameras, and else m."""

    kind: Literal["reach"]
    width: PositiveFloat | None = None  # 130 px or 0.2 m, if left out.
    frequency_hz: Annotated[float, Field(gt=0, le=5)] = 0.5
    speed_limit: PositiveFloat | None = None  # Of the hand along each axis: 650 px/s or 1 m/s, if left out.
    gain_per_s: Annotated[float, Field(ge=0, le=20)] = 5.0
    posture_gain_per_s: Annotated[float, Field(ge=0, le=10)] = 0.5
    posture_weight: Annotated[float, Field(ge=0, le=1)] = 0.01  # α of the learner's posture cost.
    damping: Annotated[float, Field(ge=1e-6, le=1)] = 0.002  # Of the analytic solution.
    integral_s: Annotated[float, Field(ge=0.02, le=100)] = 0.3  # Of the joints' feedback.
    babble_s: Annotated[float, Field(ge=0, le=86_400)] = 0.0
    babble_share: Annotated[float, Field(ge=0, le=0.8)] = 0.2  # Of the way from home to the nearer limit.


TaskSettings = Annotated[
    SweepTask | GazeTask | FigureEightTask | ReachTask | CsvTask, Field(discriminator="kind")
]


class LearnerSettings(Settings):
    name: str = "auto"
    options: dict[str, Any] = Field(default_factory=dict)  # Keywords of lwpr_c.LWPR.
    model: RigPath | None = None  # What the controller believes. The rig's own model, if left out.
    residual: StrictBool = False  # Learn only what that model's rigid bodies leave out.
    window_s: Annotated[float, Field(gt=0, le=0.5)] = 0.035
    lead_s: Annotated[float, Field(ge=0, le=0.05)] = 0.006
    memory_s: Annotated[float, Field(ge=0, le=1)] = 0.05
