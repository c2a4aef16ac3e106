"""A folder shaped like that of an IIO converter."""

import os
import shutil
from contextlib import ExitStack
from pathlib import Path

from hil_drivers.mock.ports import Port
from hil_drivers.sensors.gyro.driver import GyroSettings


class Converter(Port):
    """The files of a converter with a buffer, and a FIFO in place of its character device."""

    def __init__(self, resources: ExitStack, settings: GyroSettings, reference_mv: float) -> None:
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
        files = {"in_voltage_scale": str(reference_mv / 2**settings.bits), "sampling_frequency": "100"}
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
