"""Where a mock device is plugged in: a pseudo-terminal or a real serial port."""

import os
import tty
from abc import ABC, abstractmethod
from contextlib import ExitStack
from pathlib import Path

from hil_drivers.serial_line import SerialLine, open_port


class Port(ABC):
    def __init__(self, resources: ExitStack) -> None:
        self._plugged = resources.enter_context(ExitStack())

    @abstractmethod
    def plug(self) -> tuple[int, int]:
        """Make it appear. Return its non-blocking descriptor and a pseudo-terminal's other end."""

    def unplug(self) -> tuple[int, int]:
        self._plugged.close()
        return -1, -1


class PseudoTerminal(Port):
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


class RealPort(Port):
    def __init__(self, resources: ExitStack, name: str, settings: SerialLine) -> None:
        super().__init__(resources)
        self._name, self._settings = name, settings

    def plug(self) -> tuple[int, int]:
        return self._plugged.enter_context(open_port(self._name, self._settings)).fileno(), -1
