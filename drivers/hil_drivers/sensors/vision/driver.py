"""The serial link from the camera computer."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Self

from pydantic import Field, PositiveFloat, model_validator

from hil_drivers.connection import Finding
from hil_drivers.sensors.connection import SensorConnection
from hil_drivers.sensors.settings import SerialSensorSettings
from hil_drivers.sensors.vision.decoder import VisionDecoder
from hil_drivers.serial_line import inspect_line, open_port
from hil_drivers.settings import Settings, SignalName
from hil_drivers.signals import Signals
from hil_drivers.vision_sender import FRAME_BYTES

Distortion = Annotated[float, Field(ge=-0.4, le=0.4)]  # More would fold the image over within a radian.


class StereoCameras(Settings):
    """The cameras' calibration, for whatever relates pixels to the robot's model."""

    bodies: tuple[str, str]  # Of the model, the left first. Each looks along its x.
    pixels_per_rad: PositiveFloat
    distortion: Distortion = 0.0


class VisionSettings(SerialSensorSettings):
    kind: str = "vision"
    name: SignalName = "vision"
    rate_hz: PositiveFloat = 30.0
    timeout_s: PositiveFloat = 0.25
    cameras: StereoCameras | None = None

    @model_validator(mode="after")
    def _fits_the_line(self) -> Self:
        self.check_load(FRAME_BYTES)
        return self

    def connect(self, signals: Signals) -> "VisionConnection":
        return VisionConnection(self, signals)


class VisionConnection(SensorConnection):
    settings: VisionSettings
    silence_cure = "start the sender on the camera computer, and check the cable and port"
    babble_cure = "check baud and the sender's frame, and that its images are newer than timeout_s"

    def __init__(self, settings: VisionSettings, signals: Signals) -> None:
        super().__init__(VisionDecoder(signals, settings.name, settings.timeout_s, settings.byte_s), signals)
        self.settings = settings

    @contextmanager
    def configured(self) -> Iterator[int]:
        with open_port(self.name, self.settings) as port:
            yield port.fileno()

    def inspect(self) -> list[Finding]:
        eyes = self.finding(True, f"{sum(self.newest('seen')):.0f} of 2 eyes see the target")
        return [eyes, *inspect_line(self.name, self.settings, self.settings.load(FRAME_BYTES))]
