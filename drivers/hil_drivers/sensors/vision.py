"""The serial link from the camera computer."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, Self

from pydantic import PositiveFloat, model_validator

from hil_drivers.connection import Finding
from hil_drivers.sensors.link import SensorConnection, SensorName
from hil_drivers.sensors.serial_port import SerialSettings, inspect_line, open_port
from hil_drivers.sensors.vision_decoder import VisionDecoder
from hil_drivers.signals import Signals
from hil_drivers.vision_sender import FRAME_BYTES


class VisionSettings(SerialSettings):
    kind: Literal["vision"] = "vision"
    name: SensorName = "vision"
    rate_hz: PositiveFloat = 30.0
    timeout_s: PositiveFloat = 0.25

    @model_validator(mode="after")
    def _fits_the_line(self) -> Self:
        self.check_load(FRAME_BYTES)
        return self


class VisionConnection(SensorConnection):
    settings: VisionSettings
    silence_cure = "start the sender on the camera computer, and check the cable and port"
    babble_cure = "check baud and the sender's frame, and that its images are newer than timeout_s"

    def __init__(self, settings: VisionSettings, signals: Signals) -> None:
        super().__init__(VisionDecoder(signals, settings.name, settings.timeout_s, settings.byte_s), signals)
        self.settings = settings

    @contextmanager
    def configured(self) -> Iterator[int]:
        with open_port(self.settings) as port:
            yield port.fileno()

    def inspect(self) -> list[Finding]:
        eyes = self.finding(True, f"{sum(self.newest('seen')):.0f} of 2 eyes see the target")
        return [eyes, *inspect_line(self.settings, FRAME_BYTES)]
