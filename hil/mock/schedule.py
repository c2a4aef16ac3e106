"""Which fault strikes which device when, in memory that the mock's process shares."""

import math
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from hil.rig.mock_schema import FaultKind, Injection
from hil.rig.schema import Rig

KINDS: tuple[FaultKind, ...] = get_args(FaultKind)
WINDOW = np.dtype([(name, float) for name in ("start_s", "end_s", "amount", "fired_for_s")])
MAX_PAYLOAD_KG = 10_000

# What each kind strikes, and its amount if none is given.
TARGETS: dict[FaultKind, tuple[str, float]] = {
    "lost_frames": ("link", 0.1),  # The share of frames.
    "late_frames": ("link", 0.005),  # Seconds.
    "duplicated_frames": ("link", 0.1),
    "corrupt_frames": ("link", 0.02),
    "bus_off": ("link", 0),
    "full_queue": ("link", 0),
    "silent_node": ("joint", 0),
    "node_reboot": ("joint", 0.02),  # Seconds to boot.
    "emergency": ("joint", 0x4210),  # The error code.
    "encoder_jump": ("joint", 0.3),
    "encoder_wrap": ("joint", 2 * math.pi),  # What the count loses.
    "encoder_freeze": ("joint", 0),
    "stuck_valve": ("hydraulic joint", 0.1),  # Where the spool sticks.
    "lost_supply": ("host with hydraulics", 0),
    "payload": ("host", 1.0),  # Kilograms in the hand.
    "diverging_learner": ("host", 0.05),  # Seconds in which the error doubles.
    "overrun": ("host", 0.007),  # Seconds.
    "unplugged_port": ("sensor", 0),
    "babbling_port": ("serial sensor", 0),
    "saturated_gyro": ("gyro", 0),
    "frozen_imu": ("imu", 0),
    "lost_target": ("vision", 0),
    "full_disk": ("host", 0),
    "kill_host": ("host", 0),
}


def candidates(rig: Rig, kind: FaultKind) -> list[str]:
    return {
        "host": ["host"],
        "host with hydraulics": ["host"] * any(joint.is_hydraulic for joint in rig.joints),
        "link": [plan.name for plan in rig.plans()],
        "joint": rig.joint_names,
        "hydraulic joint": [joint.name for joint in rig.joints if joint.is_hydraulic],
        "sensor": [sensor.name for sensor in rig.sensors],
        "serial sensor": [sensor.name for sensor in rig.sensors if sensor.kind != "gyro"],
        **{each: [s.name for s in rig.sensors if s.kind == each] for each in ("gyro", "imu", "vision")},
    }[TARGETS[kind][0]]


class Schedule:
    def __init__(self, rig: Rig, memory: NDArray[np.float64]) -> None:
        self._rig = rig
        self._windows = memory.view(WINDOW).reshape(len(rig.device_names), len(KINDS))
        for injection in rig.mock.faults:
            self._check(injection)
        if len({(fault.kind, fault.target) for fault in rig.mock.faults}) < len(rig.mock.faults):
            raise ValueError("mock.faults: list each kind only once for each target")

    @staticmethod
    def n_values(rig: Rig) -> int:
        return len(rig.device_names) * len(KINDS) * WINDOW.itemsize // 8

    def clear(self) -> None:
        self._windows[...] = (math.inf, math.inf, 0, -1)

    def windows_of(self, device: str) -> NDArray[np.void]:
        return self._windows[self._rig.device_names.index(device), :]

    def is_due(self, kind: FaultKind, now_s: float) -> bool:
        return bool(self.windows_of("host")["start_s"][KINDS.index(kind)] <= now_s)

    def add(self, injection: Injection, zero_s: float) -> None:
        self._check(injection)
        window = self.windows_of(injection.target)[KINDS.index(injection.kind)]
        start_s = zero_s + injection.at_s
        window["start_s"] = math.inf  # The mock may be looking, so the start is written last.
        window["amount"] = TARGETS[injection.kind][1] if injection.amount is None else injection.amount
        window["end_s"] = start_s + (injection.duration_s or math.inf)
        window["start_s"] = start_s

    def _check(self, injection: Injection) -> None:
        if injection.kind == "payload" and not 0 <= (injection.amount or 0) <= MAX_PAYLOAD_KG:
            raise ValueError(f"mock.faults: a payload's amount must be from 0 to {MAX_PAYLOAD_KG} kg")
        names = candidates(self._rig, injection.kind)
        if injection.target not in names:
            raise ValueError(
                f"mock.faults: {injection.kind} cannot strike {injection.target!r}; "
                f"its target must be a {TARGETS[injection.kind][0]} ({', '.join(names) or 'this rig has none'})"
            )
