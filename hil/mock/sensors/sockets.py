"""Where a mock sensor is plugged in: a pseudo-terminal, a real serial port, or an IIO-shaped folder."""

import os
import shutil
import tty
from abc import ABC, abstractmethod
from contextlib import ExitStack
from pathlib import Path

from hil.rig.sensor_schema import Gyro
from hil_drivers.sensors.serial_port import SerialSettings, open_port


class Socket(ABC):
    def __init__(self, resources: ExitStack) -> None:
        self._plugged = resources.enter_context(ExitStack())

    @abstractmethod
    def plug(self) -> tuple[int, int]:
        """Make it appear. Return its non-blocking descriptor and a pseudo-terminal's other end."""

    def unplug(self) -> tuple[int, int]:
        self._plugged.close()
        return -1, -1


class PseudoTerminal(Socket):
    def __init__(self, resources: ExitStack, path: Path) -> None:
        super().__init__(resources)
        self._path = path

    def plug(self) -> tuple[int, int]:
        device_end, host_end = os.openpty()
        for end in (device_end, host_end):
            self._plugged.callback(os.close, end)
        tty.setraw(host_end)  # Or it would echo until the driver opens it.
        os.set_blocking(device_end, False)
        self._path.symlink_to(os.ttyname(host_end))
        self._plugged.callback(self._path.unlink, missing_ok=True)
        return device_end, host_end


class RealPort(Socket):
    def __init__(self, resources: ExitStack, settings: SerialSettings) -> None:
        super().__init__(resources)
        self._settings = settings

    def plug(self) -> tuple[int, int]:
        return self._plugged.enter_context(open_port(self._settings)).fileno(), -1


class Converter(Socket):
    """The files of a converter with a buffer, and a FIFO in place of its character device."""

    def __init__(self, resources: ExitStack, settings: Gyro) -> None:
        self.word_size = 2 if settings.bits <= 16 else 4
        if settings.node is None or any(map(os.path.lexists, (settings.device, settings.node))):
            raise ValueError(
                f"sensors.{settings.name}: a converter cannot be served over a wire, only on this computer; "
                "set device and node to two paths that do not exist yet"
            )
        self._node, folder = Path(settings.node), Path(settings.device)
        folder.mkdir()
        resources.callback(shutil.rmtree, folder, ignore_errors=True)
        super().__init__(resources)
        files = {"in_voltage_scale": str(settings.mock.reference_mv / 2**settings.bits)}
        for number in settings.channels:
            kind = f"le:u{settings.bits}/{8 * self.word_size}>>0"
            for key, value in {"en": "0", "index": str(number), "type": kind}.items():
                files[f"buffer0/in_voltage{number}_{key}"] = value
        for name, value in (files | {"trigger/current_trigger": "mock"}).items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(f"{value}\n")

    def plug(self) -> tuple[int, int]:
        os.mkfifo(self._node)
        self._plugged.callback(self._node.unlink, missing_ok=True)
        fd = os.open(self._node, os.O_RDWR | os.O_NONBLOCK)
        self._plugged.callback(os.close, fd)
        return fd, -1
