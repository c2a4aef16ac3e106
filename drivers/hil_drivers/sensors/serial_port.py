"""Serial lines: their settings, their load and how they are opened."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Literal

import serial
from pydantic import Field

from hil_drivers.connection import Finding
from hil_drivers.errors import DeviceError
from hil_drivers.sensors.link import SensorSettings

HIGHEST_LOAD = 0.9
LONGEST_HOLD_MS = 2
CURES = {
    errno.ENOENT: "there is no such port; plug the adapter in, and prefer its name under /dev/serial/by-id",
    errno.EACCES: "permission denied; join the port's group, usually dialout",
    errno.EAGAIN: "another program has it open; close that one",
    errno.EBUSY: "another program has it open; close that one",
}


class SerialSettings(SensorSettings):
    port: Annotated[str, Field(min_length=1)]
    baud: Annotated[int, Field(ge=1200, le=12_000_000)] = 115200
    stop_bits: Literal[1, 2] = 1
    dtr: bool = True
    rts: bool = True

    @property
    def byte_s(self) -> float:
        return (9 + self.stop_bits) / self.baud

    def load(self, packet_bytes: int) -> float:
        return packet_bytes * self.byte_s * self.rate_hz

    def check_load(self, packet_bytes: int) -> None:
        if (load := self.load(packet_bytes)) > HIGHEST_LOAD:
            raise ValueError(
                f"{packet_bytes}-byte packets at rate_hz = {self.rate_hz:g} need {load:.0%} of a line at "
                f"baud = {self.baud}, and {HIGHEST_LOAD:.0%} is the limit; raise baud, or lower rate_hz to "
                f"{int(self.rate_hz * HIGHEST_LOAD / load)}"
            )


@contextmanager
def open_port(settings: SerialSettings) -> Iterator[serial.Serial]:
    # With inter_byte_timeout set, an empty port reads as EAGAIN and only a lost one as end of file.
    port = serial.Serial(
        baudrate=settings.baud,
        stopbits=settings.stop_bits,
        timeout=0.01,
        write_timeout=1.0,
        inter_byte_timeout=0,
        exclusive=True,
    )
    port.port, port.dtr, port.rts = settings.port, settings.dtr, settings.rts
    try:
        port.open()
    except (OSError, ValueError) as error:
        cure = CURES.get(getattr(error, "errno", None) or 0, f"it is no usable serial port ({error})")
        raise DeviceError(f"{settings.name}: cannot open {settings.port}: {cure}") from error
    with port:
        with suppress(ValueError):  # Most drivers other than FTDI's have no such mode.
            port.set_low_latency_mode(True)
        yield port


def inspect_line(settings: SerialSettings, packet_bytes: int) -> list[Finding]:
    findings = [
        Finding(settings.name, True, f"{settings.load(packet_bytes):.0%} of {settings.baud} baud in use")
    ]
    timer = Path("/sys/bus/usb-serial/devices", Path(settings.port).resolve().name, "latency_timer")
    if timer.exists():
        hold_ms = int(timer.read_text())
        cure = "" if hold_ms <= LONGEST_HOLD_MS else f"; write 1 to {timer}"
        findings.append(
            Finding(settings.name, not cure, f"the adapter holds bytes for up to {hold_ms} ms{cure}")
        )
    return findings
