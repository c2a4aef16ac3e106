"""What a kind of sensor gives the rest of the toolkit."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat, model_validator

from hil_drivers.connection import Connection
from hil_drivers.registry import TableRegistry
from hil_drivers.serial_line import HIGHEST_LOAD, SerialLine
from hil_drivers.settings import PortSettings, SignalName
from hil_drivers.signals import Signals


class SensorSettings(PortSettings):
    """A `[[sensors]]` table."""

    name: SignalName
    rate_hz: PositiveFloat
    timeout_s: PositiveFloat
    startup_s: PositiveFloat = 5.0  # Opening a port may reset the board behind it, which then has to boot.
    mock: dict[str, Any] = Field(default_factory=dict)  # Only the mock reads it.

    @model_validator(mode="after")
    def _rides_through_one_lost_sample(self) -> Self:
        if self.timeout_s * self.rate_hz <= 2:
            raise ValueError(
                f"timeout_s = {self.timeout_s:g} would stop the robot for one lost sample at "
                f"rate_hz = {self.rate_hz:g}; make it longer than {2 / self.rate_hz:.3g}"
            )
        return self

    @abstractmethod
    def connect(self, signals: Signals) -> Connection: ...


class InertialSettings(SensorSettings):
    """A sensor that is fixed in the head, and whose own axes matter."""

    body: str | None = None  # A link or site of the model. Its frame then stands in for the head's.

    @abstractmethod
    def in_head(self, body_axes: NDArray[np.float64]) -> Self:
        """The same sensor with no `body`, given that body's axes as columns in the head's frame."""


class SerialSensorSettings(SensorSettings, SerialLine):
    def load(self, packet_bytes: int) -> float:
        return packet_bytes * self.byte_s * self.rate_hz

    def check_load(self, packet_bytes: int) -> None:
        if (load := self.load(packet_bytes)) > HIGHEST_LOAD:
            raise ValueError(
                f"{packet_bytes}-byte packets at rate_hz = {self.rate_hz:g} need {load:.0%} of a line at "
                f"baud = {self.baud}, and {HIGHEST_LOAD:.0%} is the limit; raise baud, or lower rate_hz to "
                f"{int(self.rate_hz * HIGHEST_LOAD / load)}"
            )


Kind = TypeVar("Kind", bound=SensorSettings)


def find_sensor(sensors: Iterable[SensorSettings], kind: type[Kind]) -> Kind | None:
    """The first sensor of this kind, or None."""
    return next((sensor for sensor in sensors if isinstance(sensor, kind)), None)


def require_sensor(sensors: Iterable[SensorSettings], kind: type[Kind]) -> Kind:
    if sensor := find_sensor(sensors, kind):
        return sensor
    raise ValueError(f'sensors: this needs one with kind = "{kind.model_fields["kind"].default}"; add it')


SENSORS = TableRegistry("lwpr_hil.sensors", SensorSettings, "kind")  # type: ignore[type-abstract]
