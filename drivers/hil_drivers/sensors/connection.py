"""Opens a sensor, and waits for its first good sample."""

import select
import time
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from hil_drivers.connection import Connection, Finding
from hil_drivers.cycle import Fault
from hil_drivers.errors import DeviceError
from hil_drivers.sensors.sensor import Sensor
from hil_drivers.sensors.settings import SensorSettings
from hil_drivers.signals import Signals

PROBE_S, PROBE_SAMPLES = 0.5, 5  # At least: enough to count a rate, and short enough to wait for.
LEAST_RATE_SHARE = 0.7  # So short a count may miss one sample in five by its timing alone.


class SensorConnection(Connection):
    device: Sensor
    settings: SensorSettings
    silence_cure: str
    babble_cure: str

    def __init__(self, device: Sensor, signals: Signals) -> None:
        self.name = device.name
        self.device = device
        self.signals = signals

    @abstractmethod
    def configured(self) -> AbstractContextManager[int]:
        """Open the link, set the sensor up and yield its non-blocking descriptor."""

    @abstractmethod
    def inspect(self) -> list[Finding]:
        """Judge the set-up and the newest sample, while the link is open."""

    @contextmanager
    def opened(self) -> Iterator[int]:
        with self.configured() as fd:
            # Opening a port may reset the board behind it, which then prints noise while it boots.
            self._listen(fd, self.settings.startup_s, enough=1)
            yield fd

    def probe(self) -> list[Finding]:
        try:
            with self.opened() as fd:
                return [self._measure_rate(fd), *self.inspect()]
        except OSError as error:
            return [self.finding(False, str(error).removeprefix(f"{self.name}: "))]

    def finding(self, healthy: bool, message: str) -> Finding:
        return Finding(self.name, healthy, message)

    def newest(self, suffix: str) -> list[float]:
        return [float(value) for value in self.signals.view(f"{self.name}_{suffix}")]

    def _measure_rate(self, fd: int) -> Finding:
        seconds = max(PROBE_S, PROBE_SAMPLES / self.settings.rate_hz)
        rate_hz = self._listen(fd, seconds) / seconds
        if rate_hz < LEAST_RATE_SHARE * self.settings.rate_hz:
            return self.finding(
                False,
                f"{rate_hz:.0f} good samples a second where rate_hz is {self.settings.rate_hz:g}; "
                "check the cable and the sender's rate",
            )
        return self.finding(True, f"{rate_hz:.0f} good samples a second")

    def _listen(self, fd: int, seconds: float, enough: float = float("inf")) -> float:
        """Count good samples. Raises DeviceError if there are none."""
        start_s = time.monotonic()
        self.device.attach(fd, start_s)
        count, has_bytes = 0.0, False
        waiter = select.poll()
        waiter.register(fd, select.POLLIN)
        while count < enough and (left_s := start_s + seconds - time.monotonic()) > 0:
            has_bytes |= bool(waiter.poll(1000 * left_s))
            if self.device.poll(time.monotonic())[0] == Fault.LINK_LOST:
                raise DeviceError(f"{self.name}: the link closed; check the cable and the adapter")
            [count] = self.newest("samples")
        if count == 0 and has_bytes:
            raise DeviceError(
                f"{self.name}: bytes arrive, but no good sample in {seconds:g} s; {self.babble_cure}"
            )
        if count == 0:
            raise DeviceError(f"{self.name}: silent for {seconds:g} s; {self.silence_cure}")
        return count
