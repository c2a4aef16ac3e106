"""An Xsens IMU: its settings and its configuration handshake."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Literal, Self

import numpy as np
import serial
from numpy.typing import NDArray
from pydantic import AfterValidator, Field, NonNegativeFloat, PositiveFloat, model_validator

from hil_drivers.connection import Finding
from hil_drivers.errors import DeviceError
from hil_drivers.sensors import xbus
from hil_drivers.sensors.connection import SensorConnection
from hil_drivers.sensors.settings import InertialSettings, SerialSensorSettings
from hil_drivers.sensors.xsens_decoder import Item, Message, XsensDecoder, item_size
from hil_drivers.serial_line import inspect_line, open_port
from hil_drivers.settings import IDENTITY, Matrix, SignalName
from hil_drivers.signals import Signals

ANSWER_S = 1.5  # Time for a message to be sent three times.
RATE_TOLERANCE = 0.01  # A legacy unit's period is a whole number of ticks, which shifts its rate by less.


def _is_rotation(rows: Matrix) -> Matrix:
    matrix = np.array(rows)
    # Entries that are written with three decimals must pass.
    if not np.allclose(matrix @ matrix.T, np.eye(3), rtol=0, atol=2e-3) or np.linalg.det(matrix) < 0:
        raise ValueError("must be a rotation matrix, whose columns are the sensor's axes in the head's frame")
    return rows


class ImuSettings(InertialSettings, SerialSensorSettings):
    kind: str = "imu"
    name: SignalName = "imu"
    rate_hz: Annotated[int, Field(ge=1, le=512)] = 100
    timeout_s: PositiveFloat = 0.1
    protocol: Literal["auto", "mtdata2", "legacy"] = "auto"
    orientation: Literal["quaternion", "matrix", "euler"] = "quaternion"
    number_format: Literal["float32", "fixed12.20", "fixed16.32", "float64"] = "float32"
    configure: bool = True
    latency_s: NonNegativeFloat = 0.0
    mounting: Annotated[Matrix, AfterValidator(_is_rotation)] = IDENTITY

    @property
    def outputs(self) -> list[tuple[int, int]]:
        """The MTData2 identifiers to ask for, with their rates."""
        reals = (xbus.ORIENTATIONS[self.orientation], Item.ACCELERATION, Item.RATE)
        return [
            (Item.COUNTER, xbus.EVERY_PACKET),
            (Item.SAMPLE_TIME, xbus.EVERY_PACKET),
            *((item | xbus.NUMBER_FORMATS[self.number_format], self.rate_hz) for item in reals),
            (Item.STATUS, xbus.EVERY_PACKET),
        ]

    @property
    def legacy_outputs(self) -> tuple[int, int, int]:
        """The legacy mode, settings and period to ask for."""
        period = round(xbus.LEGACY_CLOCK_HZ / self.rate_hz)
        if self.number_format not in ("float32", "fixed12.20") or period not in xbus.LEGACY_PERIODS:
            raise ValueError(
                'a legacy Xsens unit needs number_format = "float32" or "fixed12.20", '
                "and rate_hz from 100 to 512"
            )
        wanted = xbus.ORIENTATIONS[self.orientation]
        bits = next(bits for bits, item in xbus.LEGACY_ORIENTATIONS.items() if item == wanted)
        bits |= xbus.FIXED_POINT if self.number_format == "fixed12.20" else 0
        mode = xbus.MODE_CALIBRATED | xbus.MODE_ORIENTATION
        return mode, bits | xbus.WITH_COUNTER | xbus.NO_MAGNETIC_FIELD, period

    @property
    def packet_bytes(self) -> int:
        if self.protocol == "legacy":
            return xbus.FRAME_OVERHEAD + xbus.legacy_layout(*self.legacy_outputs[:2])[1]
        return _packet_bytes(self.outputs)

    @model_validator(mode="after")
    def _fits_the_line(self) -> Self:
        if self.configure:
            self.check_load(self.packet_bytes)
        return self

    def in_head(self, body_axes: NDArray[np.float64]) -> Self:
        mounting = tuple(map(tuple, (body_axes @ self.mounting).tolist()))
        return self.model_copy(update={"body": None, "mounting": mounting})

    def connect(self, signals: Signals) -> "ImuConnection":
        return ImuConnection(self, signals)


def _packet_bytes(outputs: list[tuple[int, int]]) -> int:
    return xbus.FRAME_OVERHEAD + sum(xbus.ITEM_OVERHEAD + item_size(identifier) for identifier, _ in outputs)


class ImuConnection(SensorConnection):
    device: XsensDecoder
    settings: ImuSettings
    silence_cure = "it accepted its settings but does not measure; switch it off and on"
    babble_cure = "its packets hold no valid orientation; this model may not be supported"

    def __init__(self, settings: ImuSettings, signals: Signals) -> None:
        decoder = XsensDecoder(
            signals, settings.name, settings.timeout_s, settings.byte_s, settings.latency_s
        )
        super().__init__(decoder, signals)
        self.settings = settings
        self._protocol = ""
        self._packet_bytes = 0

    @contextmanager
    def configured(self) -> Iterator[int]:
        with open_port(self.name, self.settings) as port:
            try:
                self._shake_hands(port)
            except (serial.SerialException, ValueError) as error:
                raise DeviceError(f"{self.name}: {error}") from error
            yield port.fileno()

    def inspect(self) -> list[Finding]:
        findings = [self.finding(True, f"an Xsens unit that speaks {self._protocol}")]
        if self.newest("saturated")[0]:
            findings.append(self.finding(False, "its gyro or accelerometer clips; shield it from vibration"))
        return findings + inspect_line(self.name, self.settings, self.settings.load(self._packet_bytes))

    def _shake_hands(self, port: serial.Serial) -> None:
        xbus.ask(self.name, port, Message.GO_TO_CONFIG, timeout_s=self.settings.startup_s)
        if self.settings.protocol == "legacy" or not self._agree_on_mtdata2(port):
            self._agree_on_legacy(port)
        self.settings.check_load(self._packet_bytes)
        self._ask(port, Message.GO_TO_MEASUREMENT)

    def _agree_on_mtdata2(self, port: serial.Serial) -> bool:
        """False for a unit that speaks, or is set to speak, only the legacy protocol."""
        wanted = self.settings.outputs if self.settings.configure else []
        may_be_legacy = self.settings.protocol == "auto"
        try:
            answer = self._ask(
                port, Message.OUTPUT_CONFIGURATION, b"".join(struct.pack(">HH", *p) for p in wanted)
            )
        except xbus.RefusedError as refusal:
            if may_be_legacy and refusal.code == xbus.UNKNOWN_MESSAGE:
                return False
            raise
        granted = [pair for pair in struct.iter_unpack(">HH", answer[: len(answer) & ~3]) if pair[0]]
        if may_be_legacy and not granted:
            return False
        rates = [rate for identifier, rate in granted if identifier & 0xFFF0 in xbus.ORIENTATIONS.values()]
        self._check_rate(max(rates, default=0))
        self._protocol, self._packet_bytes = "MTData2", _packet_bytes(granted)
        return True

    def _agree_on_legacy(self, port: serial.Serial) -> None:
        sizes = xbus.LEGACY_SETTING_BYTES
        if self.settings.configure:
            for (message, size), value in zip(sizes.items(), self.settings.legacy_outputs, strict=True):
                self._ask(port, message, value.to_bytes(size))
        # These packets do not describe themselves, so only the unit's own word gives their layout.
        mode, bits, period = (int.from_bytes(self._ask(port, message)) for message in sizes)
        items, size = xbus.legacy_layout(mode, bits)
        self._check_rate(xbus.LEGACY_CLOCK_HZ / period if period and mode & xbus.MODE_ORIENTATION else 0)
        self.device.expect_legacy(items, size, period / xbus.LEGACY_CLOCK_HZ)
        self._protocol, self._packet_bytes = "legacy MTData", xbus.FRAME_OVERHEAD + size

    def _check_rate(self, rate_hz: float) -> None:
        if rate_hz == 0:
            cure = "this model may have none" if self.settings.configure else "set configure = true"
            raise ValueError(f"the unit is not set to send an orientation; {cure}")
        if rate_hz != xbus.EVERY_PACKET and abs(rate_hz / self.settings.rate_hz - 1) > RATE_TOLERANCE:
            raise ValueError(
                f"the unit sends at {rate_hz:.0f} Hz, not {self.settings.rate_hz}; set rate_hz to that"
            )

    def _ask(self, port: serial.Serial, message: Message, data: bytes = b"") -> bytes:
        return xbus.ask(self.name, port, message, data, timeout_s=ANSWER_S)
