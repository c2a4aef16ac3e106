"""Serial lines: their settings, and how they are opened."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Literal

import serial
from pydantic import Field

from hil_drivers.connection import Finding
from hil_drivers.errors import DeviceError
from hil_drivers.settings import PortSettings

HIGHEST_LOAD = 0.9  # The rest lets a line catch up after a late packet.
LONGEST_HOLD_MS = 2  # A period at the usual rate. USB adapters come set to 16.
CURES = {
    errno.ENOENT: "there is no such port; plug the adapter in, and prefer its name under /dev/serial/by-id",
    errno.EACCES: "permission denied; join the port's group, usually dialout",
    errno.EAGAIN: "another program has it open; close that one",
    errno.EBUSY: "another program has it open; close that one",
}


class SerialLine(PortSettings):
    """The keys of any link or sensor that is a serial port."""

    address_key = "port"
    port: Annotated[str, Field(min_length=1)]
    baud: Annotated[int, Field(ge=1200, le=12_000_000)] = 115200
    stop_bits: Literal[1, 2] = 1
    dtr: bool = True
    rts: bool = True

    @property
    def byte_s(self) -> float:
        return (9 + self.stop_bits) / self.baud


@contextmanager
def open_port(name: str, settings: SerialLine) -> Iterator[serial.Serial]:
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
        raise DeviceError(f"{name}: cannot open {settings.port}: {cure}") from error
    with port:
        with suppress(ValueError):  # Most drivers other than FTDI's have no such mode.
            port.set_low_latency_mode(True)
        yield port


def inspect_line(name: str, settings: SerialLine, load: float) -> list[Finding]:
    findings = [Finding(name, True, f"{load:.0%} of {settings.baud} baud in use")]
    timer = Path("/sys/bus/usb-serial/devices", Path(settings.port).resolve().name, "latency_timer")
    if timer.exists():
        hold_ms = int(timer.read_text())
        cure = "" if hold_ms <= LONGEST_HOLD_MS else f"; write 1 to {timer}"
        findings.append(Finding(name, not cure, f"the adapter holds bytes for up to {hold_ms} ms{cure}"))
    return findings
