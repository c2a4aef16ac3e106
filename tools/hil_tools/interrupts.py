"""Finds the kernel threads that serve interrupts, and those of them on which a robot's data waits."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

RT_PRIORITY_FIELD = 37  # Of /proc/PID/stat, counted from 0 after the name. It is 0 for an ordinary thread.

Reader = Callable[[Path], str]


@dataclass(frozen=True)
class KernelThread:
    pid: int
    name: str
    priority: int
    cpus: str  # As a list such as 0-3.

    @property
    def interrupt(self) -> str | None:
        found = re.match(r"irq/(\d+)-", self.name)
        return found[1] if found else None


def kernel_threads(root: Path, read: Reader) -> Iterator[KernelThread]:
    """Those of interrupts, and the workers that carry out an SPI controller's transfers."""
    for folder in sorted(root.glob("proc/[0-9]*")):
        if found := re.fullmatch(r"(\d+) \((irq/\d+-.*|spi\d+)\) (.*)", read(folder / "stat")):
            cpus = re.search(r"^Cpus_allowed_list:\s*(\S+)", read(folder / "status"), re.MULTILINE)
            priority = int(found[3].split()[RT_PRIORITY_FIELD])
            yield KernelThread(int(found[1]), found[2], priority, cpus[1] if cpus else "")


def threads_of(device: Path, threads: list[KernelThread], root: Path, read: Reader) -> list[KernelThread]:
    """A device's data passes through each controller above it, as far as the first that has an interrupt line."""
    names, numbers = set(), set()
    for folder in (device.resolve(), *device.resolve().parents):
        if not folder.is_relative_to(root.resolve() / "sys/devices"):
            break
        names.add(folder.name)
        numbers = {path.name for path in folder.glob("msi_irqs/*")} or {read(folder / "irq")} - {"", "0"}
        if numbers:
            break
    # Platform and SPI devices have no such files, but give their names to their interrupts.
    for actions in root.glob("sys/kernel/irq/*/actions"):
        if names & {*read(actions).split(","), *re.split("[,:]", read(actions))}:
            numbers.add(actions.parent.name)
    return [thread for thread in threads if thread.interrupt in numbers or thread.name in names]
