"""Checks whether this computer is set up for the loop. It only reads, and gives each cure as a command."""

import json
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from hil.core.realtime import ask_for_priority
from hil_drivers.serial_line import LONGEST_HOLD_MS
from hil_tools.interrupts import KernelThread, kernel_threads, threads_of

CPUS = "sys/devices/system/cpu"
LIMITS_FILE = "/etc/security/limits.d/hil.conf"
CAP_IPC_LOCK, CAP_SYS_NICE = 14, 23
ENOUGH_LOCKED_BYTES = 2**30  # The whole process is locked, libraries and all.
SLOWEST_WAKE_US = 20  # The shallow idle states take less, and a wake-up varies by that much anyway.
USUAL_INTERRUPT_PRIORITY, HIGHEST_PRIORITY = 50, 99
CAN_LINK_TYPE = "280"
CAN_QUEUE = range(11, 129)  # The kernel's 10 is too few for ten drives, and a long one stores stale commands.


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["ok", "advice", "wrong"]  # Wrong: real hardware will refuse to run, or run badly.
    found: str
    cure: str = ""


def is_priority_granted(priority: int) -> bool:
    """Ask for it in a thread that ends at once. A container may refuse it whatever the limits say."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(ask_for_priority, priority).result()


def describe_link(name: str) -> dict[str, Any]:
    """The kernel tells a CAN interface's restart delay only over netlink, so ask `ip`."""
    program = shutil.which("ip") or shutil.which("ip", path="/usr/sbin:/sbin")
    if program is None:
        return {}
    answer = subprocess.run([program, "-details", "-json", "link", "show", "dev", name], capture_output=True)
    return {} if answer.returncode else dict(json.loads(answer.stdout)[0].get("linkinfo", {}))


@dataclass(frozen=True)
class Host:
    cpu: int  # The loop's.
    priority: int
    root: Path = Path("/")
    is_granted: Callable[[int], bool] = is_priority_granted
    link_info: Callable[[str], dict[str, Any]] = describe_link

    def checks(self) -> list[Check]:
        return [
            self._kernel(),
            self._priority(),
            self._memory_lock(),
            self._throttling(),
            self._governor(),
            self._idle_states(),
            self._isolation(),
            *(list(self._interrupts()) or [Check("interrupts", "ok", "no thread of theirs delays the loop")]),
            *(list(self._usb_serial()) or [Check("USB serial", "ok", "no adapter with a latency timer")]),
            *(list(self._can()) or [Check("CAN", "ok", "no SocketCAN interface")]),
        ]

    def _read(self, path: str | Path) -> str:
        """Empty where this kernel has no such file or does not let us read it."""
        try:
            return (self.root / path).read_text(errors="replace").strip()
        except OSError:
            return ""

    def _limit(self, name: str) -> float:
        found = re.search(rf"^Max {name} +(\w+)", self._read("proc/self/limits"), re.MULTILINE)
        return float(found[1].replace("unlimited", "inf")) if found else 0

    def _is_capable(self, capability: int) -> bool:
        if self._read("proc/self/uid_map").split() not in ([], ["0", "0", "4294967295"]):
            return False  # In a rootless container, capabilities give neither priority nor locked memory.
        found = re.search(r"^CapEff:\s*(\w+)", self._read("proc/self/status"), re.MULTILINE)
        return bool(found and int(found[1], 16) >> capability & 1)

    def _kernel(self) -> Check:
        release = self._read("proc/sys/kernel/osrelease")
        if self._read("sys/kernel/realtime") == "1" or re.search(
            r"PREEMPT[_ ]RT", self._read("proc/version")
        ):
            return Check("kernel", "ok", f"{release} has PREEMPT_RT")
        if re.search(r"^ID=\"?ubuntu", self._read("etc/os-release"), re.MULTILINE):
            cure = "sudo pro enable realtime-kernel  # then reboot"
        else:
            cure = "sudo apt install linux-image-rt-$(dpkg --print-architecture)  # on Debian; then reboot"
        return Check(
            "kernel", "advice", f"{release} lacks PREEMPT_RT, so nothing bounds the worst case", cure
        )

    def _priority(self) -> Check:
        priority, limit = max(self.priority, 1), self._limit("realtime priority")
        if self.is_granted(priority):
            return Check("priority", "ok", f"SCHED_FIFO priority {priority} is granted")
        if limit >= priority or self._is_capable(CAP_SYS_NICE):
            found = (
                f"the limits allow SCHED_FIFO priority {priority}, but this cgroup or container refuses it"
            )
            cure = "sudo sysctl -w kernel.sched_rt_runtime_us=-1  # on the host, outside any container"
            return Check("priority", "wrong", found, cure)
        found = f"the loop needs SCHED_FIFO priority {priority}, and the limit is {limit:g}"
        return Check("priority", "wrong", found, _raise_limit("rtprio", max(priority, 90)))

    def _memory_lock(self) -> Check:
        limit = self._limit("locked memory")
        if limit >= ENOUGH_LOCKED_BYTES or self._is_capable(CAP_IPC_LOCK):
            return Check("memory lock", "ok", "the process may lock its memory")
        found = f"only {limit / 2**20:g} MiB may be locked, so the loop could wait for a page"
        return Check("memory lock", "wrong", found, _raise_limit("memlock", "unlimited"))

    def _throttling(self) -> Check:
        runtime, period = (
            self._read(f"proc/sys/kernel/sched_rt_{name}_us") for name in ("runtime", "period")
        )
        if runtime in ("", "-1", period):
            return Check("RT throttling", "ok", "off" if runtime else "this kernel has no such setting")
        found = f"real-time threads are stopped after {int(runtime) / 1000:g} ms in every {int(period) / 1000:g} ms"
        # The loop may spin for half a period, and has its work to do besides.
        status: Literal["advice", "wrong"] = "advice" if int(runtime) >= 0.8 * int(period) else "wrong"
        return Check("RT throttling", status, found, "sudo sysctl -w kernel.sched_rt_runtime_us=-1")

    def _governor(self) -> Check:
        path = f"{CPUS}/cpu{self.cpu}/cpufreq/scaling_governor"
        if (governor := self._read(path)) in ("", "performance"):
            return Check("governor", "ok", f"CPU {self.cpu} has {governor or 'no frequency scaling'}")
        found = f"CPU {self.cpu} has {governor}, which slows it between cycles"
        return Check("governor", "advice", found, f"echo performance | sudo tee /{path}")

    def _idle_states(self) -> Check:
        folder = f"{CPUS}/cpu{self.cpu}/cpuidle"
        slow = {
            state.name: wake_us
            for state in sorted((self.root / folder).glob("state*"))
            if (wake_us := int(self._read(state / "latency") or 0)) > SLOWEST_WAKE_US
            and self._read(state / "disable") != "1"
        }
        if not slow:
            return Check(
                "idle states", "ok", f"none on CPU {self.cpu} takes over {SLOWEST_WAKE_US} µs to leave"
            )
        found = f"CPU {self.cpu} takes up to {max(slow.values())} µs to wake"
        if os.access(self.root / "dev/cpu_dma_latency", os.R_OK | os.W_OK):
            return Check("idle states", "ok", f"{found}, but the loop may hold such states off while it runs")
        cure = "echo 1 | sudo tee " + " ".join(f"/{folder}/{state}/disable" for state in slow)
        return Check("idle states", "advice", f"{found}, and the loop may not hold such states off", cure)

    def _isolation(self) -> Check:
        isolated = _cpu_list(self._read(f"{CPUS}/isolated"))
        if self.cpu in isolated:
            return Check("isolated cores", "ok", f"CPU {self.cpu} is isolated")
        if isolated:
            found = f"CPU {max(isolated)} is isolated, but the loop would run on CPU {self.cpu}"
            cure = f"taskset -c {self._read(f'{CPUS}/online')} hil run RIG  # with loop.cpu = {max(isolated)} in RIG"
            return Check("isolated cores", "advice", found, cure)
        if len(_cpu_list(self._read(f"{CPUS}/online"))) == 1:
            return Check("isolated cores", "ok", "there is only one CPU, so none can be set aside")
        line = f'GRUB_CMDLINE_LINUX="$GRUB_CMDLINE_LINUX isolcpus={self.cpu} rcu_nocbs={self.cpu}"'
        cure = f"echo '{line}' | sudo tee /etc/default/grub.d/hil.cfg && sudo update-grub  # then reboot"
        return Check("isolated cores", "advice", f"the loop shares CPU {self.cpu} with other programs", cure)

    def _robot_ports(self) -> list[Path]:
        """The CAN interfaces, the serial ports apart from the console, and the converters."""
        consoles = self._read("sys/class/tty/console/active").split()
        return sorted(
            [each for each in self.root.glob("sys/class/net/*") if self._read(each / "type") == CAN_LINK_TYPE]
            + [
                link.parent
                for link in self.root.glob("sys/class/tty/*/device")
                if link.parent.name not in consoles
            ]
            + list(self.root.glob("sys/bus/iio/devices/iio:device*"))
        )

    def _interrupts(self) -> Iterator[Check]:
        """PREEMPT_RT gives every interrupt's thread priority 50, so a reply queues behind the disk and the loop."""
        threads = list(kernel_threads(self.root, self._read))
        if not threads or not self.priority:
            return
        needed: set[KernelThread] = set()
        for port in self._robot_ports():
            own = threads_of(port, threads, self.root, self._read)
            if late := [each for each in own if each.priority < self.priority and each not in needed]:
                found = f"{_priorities(late)}, below the loop's {self.priority}, so its data can wait"
                cure = _set_priorities(late, min(self.priority + 1, HIGHEST_PRIORITY))
                yield Check(f"interrupts of {port.name}", "advice", found, cure)
            needed.update(own)
        if rivals := [
            each
            for each in threads
            if each not in needed and each.priority > self.priority and self.cpu in _cpu_list(each.cpus)
        ]:
            found = f"{_priorities(rivals)}, and may take CPU {self.cpu} from the loop at {self.priority}"
            cure = _set_priorities(rivals, max(min(self.priority - 1, USUAL_INTERRUPT_PRIORITY), 1))
            yield Check("other interrupts", "advice", found, cure)

    def _usb_serial(self) -> Iterator[Check]:
        for timer in sorted(self.root.glob("sys/bus/usb-serial/devices/*/latency_timer")):
            name, hold_ms = f"USB serial {timer.parent.name}", int(self._read(timer) or 0)
            found = f"it holds bytes for up to {hold_ms} ms"
            cure = f"echo 1 | sudo tee {shlex.quote(f'/{timer.relative_to(self.root)}')}"
            yield (
                Check(name, "ok", found) if hold_ms <= LONGEST_HOLD_MS else Check(name, "advice", found, cure)
            )

    def _can(self) -> Iterator[Check]:
        for folder in sorted(self.root.glob("sys/class/net/*")):
            if self._read(folder / "type") != CAN_LINK_TYPE:
                continue
            name, device = f"CAN {folder.name}", shlex.quote(folder.name)
            info = self.link_info(folder.name)
            if info.get("info_kind") in ("vcan", "vxcan"):
                yield Check(name, "ok", "virtual, so it has neither a queue nor bus-off")
            else:
                yield _can_queue(f"{name} queue", device, int(self._read(folder / "tx_queue_len") or 0))
                yield _can_restart(f"{name} restart", device, info.get("info_data", {}).get("restart_ms"))


def _can_queue(name: str, device: str, length: int) -> Check:
    if length in CAN_QUEUE:
        return Check(name, "ok", f"it holds {length} frames")
    harm = (
        "a cycle needs one for each drive and one more"
        if length < CAN_QUEUE[0]
        else "a stall stores old commands"
    )
    return Check(
        name, "advice", f"it holds {length} frames: {harm}", f"sudo ip link set {device} txqueuelen 64"
    )


def _can_restart(name: str, device: str, restart_ms: int | None) -> Check:
    if restart_ms is None:
        return Check(name, "advice", "its restart-ms cannot be read", f"ip -details link show {device}")
    if restart_ms:
        return Check(name, "ok", f"it comes back {restart_ms} ms after bus-off")
    cure = f"sudo ip link set {device} down && sudo ip link set {device} up type can restart-ms 100"
    return Check(name, "advice", "after bus-off it stays off", cure)


def _priorities(threads: list[KernelThread]) -> str:
    return ", ".join(f"{thread.name} has priority {thread.priority}" for thread in threads)


def _set_priorities(threads: list[KernelThread], priority: int) -> str:
    return " && ".join(f"sudo chrt --fifo --pid {priority} {thread.pid}" for thread in threads)


def _raise_limit(name: str, value: object) -> str:
    return f'echo "$USER - {name} {value}" | sudo tee -a {LIMITS_FILE}  # then log in again'


def _cpu_list(text: str) -> set[int]:
    ranges = re.findall(r"(\d+)(?:-(\d+))?", text)
    return {cpu for first, last in ranges for cpu in range(int(first), int(last or first) + 1)}
