"""Gives the loop its own thread, asks the kernel for real-time treatment and reports what it got."""

import ctypes
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from typing import Protocol

from hil.core.exchange import Ring
from hil.core.settings import LoopSettings

MCL_CURRENT = 1
POLICY_NAMES = {os.SCHED_FIFO: "SCHED_FIFO", os.SCHED_RR: "SCHED_RR"}
CURE = (
    "Grant real-time rights: put 'YOUR_USER - rtprio 90' and 'YOUR_USER - memlock unlimited' in "
    "/etc/security/limits.d/hil.conf and log in again"
)

_libc = ctypes.CDLL(None)


class NotRealTimeError(PermissionError):
    """Real hardware was about to run without real-time scheduling or locked memory."""


class Runnable(Protocol):
    records: Ring

    def run(self) -> None: ...
    def quit(self) -> None: ...


@dataclass(frozen=True)
class Scheduling:
    """The loop thread's scheduling as read back from the kernel, not as asked for."""

    policy: str
    priority: int
    cpus: tuple[int, ...]
    memory_locked: bool
    idle_states_held_off: bool

    @property
    def is_realtime(self) -> bool:
        return self.priority > 0 and self.memory_locked

    def as_json(self) -> dict[str, object]:
        return asdict(self) | {"realtime": self.is_realtime}

    def __str__(self) -> str:
        cpus = ",".join(map(str, self.cpus))
        memory = "memory locked" if self.memory_locked else "memory not locked"
        found = f"{self.policy} priority {self.priority}, CPU {cpus}, {memory}"
        return found if self.is_realtime else f"not real-time ({found})"


def loop_cpu(settings: LoopSettings) -> int:
    """The last allowed CPU unless one is set: most interrupts go to the first."""
    allowed = os.sched_getaffinity(0)
    if settings.cpu is not None and settings.cpu not in allowed:
        raise ValueError(f"loop.cpu: this process may use only CPUs {sorted(allowed)}, not {settings.cpu}")
    return max(allowed) if settings.cpu is None else settings.cpu


@contextmanager
def raised_priority(priority: int) -> Iterator[None]:
    """Raise the calling thread's priority for a while only: it would pass it to all that it starts later."""
    before = os.sched_getscheduler(0), os.sched_getparam(0)
    ask_for_priority(priority)
    try:
        yield
    finally:
        os.sched_setscheduler(0, *before)


def ask_for_priority(priority: int) -> bool:
    """Put the calling thread under SCHED_FIFO if the kernel allows it."""
    with suppress(PermissionError):
        os.sched_setscheduler(0, os.SCHED_FIFO if priority else os.SCHED_OTHER, os.sched_param(priority))
    return os.sched_getscheduler(0) == os.SCHED_FIFO


class LoopThread:
    """The loop's thread. It is made ready first and released later, so that set-up can still refuse in between."""

    def __init__(self, loop: Runnable, settings: LoopSettings) -> None:
        self._loop = loop
        self._holds = ExitStack()
        self._ready, self._released = threading.Event(), threading.Event()
        self._thread = threading.Thread(
            target=self._run, args=(settings, loop_cpu(settings)), name="hil-loop", daemon=True
        )
        self._thread.start()
        self._ready.wait()
        self.thread_id = self._thread.native_id or 0
        self.scheduling = Scheduling(
            policy=POLICY_NAMES.get(os.sched_getscheduler(self.thread_id), "SCHED_OTHER"),
            priority=os.sched_getparam(self.thread_id).sched_priority,
            cpus=tuple(sorted(os.sched_getaffinity(self.thread_id))),
            memory_locked=self._lock_memory(),
            idle_states_held_off=settings.hold_idle_states and self._hold_idle_states(),
        )

    def _run(self, settings: LoopSettings, cpu: int) -> None:
        try:
            # An ordinary thread is better off free to move away from a busy CPU.
            if ask_for_priority(settings.priority) or settings.cpu is not None:
                os.sched_setaffinity(0, {cpu})
        finally:
            self._ready.set()
        self._released.wait()
        self._loop.run()

    def _lock_memory(self) -> bool:
        """Lock what is mapped now, which is all that the loop will touch.

        Locking future pages too would make the script's own allocations fail at a finite limit.
        """
        if _libc.mlockall(MCL_CURRENT) == 0:
            self._holds.callback(_libc.munlockall)
            return True
        ring = self._loop.records.storage
        _libc.mlock(ctypes.c_void_p(ring.ctypes.data), ctypes.c_size_t(ring.nbytes))
        return False

    def _hold_idle_states(self) -> bool:
        try:
            # The request lasts for as long as the file is open.
            request = os.open("/dev/cpu_dma_latency", os.O_RDWR)
            self._holds.callback(os.close, request)
            os.write(request, bytes(4))
        except OSError:
            return False
        return True

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def release(self) -> None:
        self._released.set()

    def close(self) -> None:
        self._loop.quit()
        self._released.set()
        self._thread.join()
        self._holds.close()
