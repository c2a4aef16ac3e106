"""Three analog rate gyros on a converter that Linux offers through IIO."""

import errno
import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveFloat, model_validator

from hil_drivers.connection import Finding
from hil_drivers.errors import DeviceError
from hil_drivers.sensors.connection import SensorConnection
from hil_drivers.sensors.gyro import iio
from hil_drivers.sensors.gyro.decoder import GyroDecoder
from hil_drivers.sensors.settings import InertialSettings
from hil_drivers.settings import IDENTITY, Matrix, SignalName, Vector
from hil_drivers.signals import Signals

AT_REST_RAD_S = 0.05  # Above one sample's noise, and far below the error of an uncalibrated null.
CURES = {
    errno.ENOENT: "check device and channels against /sys/bus/iio/devices",
    errno.EACCES: "give your user access with a udev rule",
    errno.EBUSY: "another program is using the converter",
}

_one_or_three = BeforeValidator(lambda value: (value,) * 3 if isinstance(value, int | float) else value)


class GyroSettings(InertialSettings):
    address_key = "device"
    kind: str = "gyro"
    name: SignalName = "gyro"
    device: Annotated[str, Field(min_length=1)]
    channels: tuple[NonNegativeInt, NonNegativeInt, NonNegativeInt] = (0, 1, 2)
    mode: Literal["auto", "buffered", "polled"] = "auto"
    trigger: str | None = None
    node: str | None = None
    rate_hz: Annotated[float, Field(gt=0, le=10_000)] = 480.0
    timeout_s: PositiveFloat = 0.05
    bits: Annotated[int, Field(ge=8, le=24)] = 12
    null_mv: Annotated[Vector, _one_or_three] = (2500.0, 2500.0, 2500.0)
    mv_per_deg_s: Annotated[tuple[PositiveFloat, PositiveFloat, PositiveFloat], _one_or_three] = (
        6.0,
        6.0,
        6.0,
    )
    range_deg_s: PositiveFloat = 300.0
    axes: Matrix = IDENTITY

    @property
    def mv_per_rad_s(self) -> NDArray[np.float64]:
        """Takes the head's angular rate to the three outputs, less their nulls."""
        axes = np.array(self.axes)
        directions = axes / np.linalg.norm(axes, axis=1, keepdims=True)
        return np.asarray(np.degrees(self.mv_per_deg_s)[:, None] * directions)

    @model_validator(mode="after")
    def _senses_three_directions(self) -> Self:
        if len(set(self.channels)) < 3:
            raise ValueError("channels must be three different numbers")
        # Axes within about 6° of a plane would magnify the noise tenfold.
        if abs(np.linalg.det(self.axes)) <= 0.1 * np.linalg.norm(self.axes, axis=1).prod():
            raise ValueError("axes must be three independent directions, one row for each channel")
        return self

    def in_head(self, body_axes: NDArray[np.float64]) -> Self:
        axes = tuple(map(tuple, (self.axes @ body_axes.T).tolist()))
        return self.model_copy(update={"body": None, "axes": axes})

    def connect(self, signals: Signals) -> "GyroConnection":
        return GyroConnection(self, signals)


class GyroConnection(SensorConnection):
    device: GyroDecoder
    settings: GyroSettings
    silence_cure = "check that the converter's trigger is running"
    babble_cure = "the converter's records are incomplete"

    def __init__(self, settings: GyroSettings, signals: Signals) -> None:
        span_mv = settings.range_deg_s * np.array(settings.mv_per_deg_s)
        rad_s_per_mv = np.linalg.inv(settings.mv_per_rad_s)
        decoder = GyroDecoder(
            signals, settings.name, settings.timeout_s, settings.null_mv, span_mv, rad_s_per_mv
        )
        super().__init__(decoder, signals)
        self.settings = settings

    @contextmanager
    def configured(self) -> Iterator[int]:
        with ExitStack() as stack:
            with self._explained():
                stream = self._stream = self._open_stream(stack)
                self.device.expect_records(stream.channels, stream.record_size, 1 / self.settings.rate_hz)
            yield stream.fd

    @contextmanager
    def opened(self) -> Iterator[int]:
        with super().opened() as fd:
            if not self._stream.is_rate_known:
                with self._explained():
                    iio.check_record_rate(self._stream, self.settings.rate_hz)
            yield fd

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cure = CURES.get(error.errno or 0, "check trigger and rate_hz")
            raise DeviceError(f"{self.name}: {error.filename}: {error.strerror}; {cure}") from error
        except ValueError as error:
            raise DeviceError(f"{self.name}: {error}") from error

    def inspect(self) -> list[Finding]:
        outputs = ", ".join(f"{value:.0f}" for value in self.newest("millivolts"))
        message = f"{'buffered' if self._stream.is_buffered else 'polled'}, outputs at {outputs} mV"
        if self.newest("saturated")[0]:
            return [self.finding(False, f"{message}: saturated; check the gyro's supply, wiring and null_mv")]
        if (rate_rad_s := math.hypot(*self.newest("rate"))) > AT_REST_RAD_S:
            message += f", which is {rate_rad_s:.2f} rad/s; if it is at rest, run `hil calibrate gyro`"
        return [self.finding(True, message)]

    def _open_stream(self, stack: ExitStack) -> iio.Stream:
        settings, folder = self.settings, Path(self.settings.device)
        if settings.mode != "polled":
            node = Path(settings.node or f"/dev/{folder.resolve().name}")
            try:
                return stack.enter_context(
                    iio.buffered(folder, node, settings.channels, settings.rate_hz, settings.trigger)
                )
            except iio.NoBufferError:
                if settings.mode == "buffered":
                    raise
        return stack.enter_context(iio.polled(folder, settings.channels, settings.rate_hz, settings.bits))
