"""The rig file's keys for sensors: each driver's own, and what the mock makes of that sensor."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, StrictBool

from hil_drivers.sensors.gyro import GyroSettings
from hil_drivers.sensors.imu import ImuSettings
from hil_drivers.sensors.link import Vector
from hil_drivers.sensors.vision import VisionSettings
from hil_drivers.settings import MOCK, Settings


class MockGyro(Settings):
    body: str | None = None  # The hand's, if left out.
    reference_mv: PositiveFloat = 5000.0
    null_error_mv: Vector = (90.0, -140.0, 60.0)
    null_drift_mv_per_root_s: NonNegativeFloat = 0.05
    scale_error: Vector = (0.04, -0.03, 0.05)
    misalignment_rad: Vector = (0.02, -0.015, 0.03)
    noise_deg_s_per_root_hz: NonNegativeFloat = 0.05
    bandwidth_hz: PositiveFloat = 80.0


class MockImu(Settings):
    body: str | None = None
    legacy: bool = False  # A model that does not know MTData2.
    heading_rad: float = 1.1  # Of the model's x axis, from north towards west.
    # About each axis. A rotation fitted to a matrix with Santos's variance of 0.0034 in each entry has this.
    noise_rad: Annotated[float, Field(ge=0, le=0.5)] = 0.0412


class MockVision(Settings):
    eyes: Annotated[
        tuple[str, ...], Field(max_length=2)
    ] = ()  # Bodies that look along x. The hand's, if none.
    target_m: Vector = (1.0, 0.0, 0.0)
    watches_hand: StrictBool = False  # In place of target_m.
    pixels_per_rad: PositiveFloat = 100.0
    latency_s: Annotated[float, Field(ge=0, le=1)] = 1 / 30
    resolution_rad: PositiveFloat = 0.03
    jitter_rad: NonNegativeFloat = 0.005
    flow_detectors: Annotated[int, Field(ge=1, le=1024)] = 16
    distortion: Annotated[float, Field(ge=-0.4, le=0.4)] = 0.15
    field_of_view_rad: Annotated[float, Field(gt=0, le=3)] = 1.75


class Gyro(GyroSettings):
    mock: MockGyro = Field(default_factory=MockGyro)

    @property
    def is_mock(self) -> bool:
        return self.device == MOCK

    def mocked(self) -> Self:
        return self.model_copy(update={"device": MOCK})

    def placed_in(self, folder: str) -> Self:
        """As the mock offers it: always with a buffer, whose records keep in step with the virtual clock."""
        device = Path(folder, self.name)
        return self.model_copy(
            update={"device": str(device), "node": str(device / "node"), "mode": "buffered"}
        )


class _OnSerialPort(Settings):
    name: str
    port: str

    @property
    def is_mock(self) -> bool:
        return self.port == MOCK

    def mocked(self) -> Self:
        return self.model_copy(update={"port": MOCK})

    def placed_in(self, folder: str) -> Self:
        return self.model_copy(update={"port": str(Path(folder, self.name))})


class Imu(ImuSettings, _OnSerialPort):
    mock: MockImu = Field(default_factory=MockImu)


class Vision(VisionSettings, _OnSerialPort):
    mock: MockVision = Field(default_factory=MockVision)


Sensor = Annotated[Gyro | Imu | Vision, Field(discriminator="kind")]
