"""Which fault strikes which device when, in memory that the mock's process shares."""

import math
from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from hil.rig.mock_schema import FaultKind, Injection
from hil.rig.schema import Rig

KINDS: tuple[FaultKind, ...] = get_args(FaultKind)
WINDOW = np.dtype([(name, float) for name in ("start_s", "end_s", "amount", "fired_for_s")])


class Kind(NamedTuple):
    target: str
    default_amount: float = 0
    amounts: tuple[float, float] = (-math.inf, math.inf)


SHARE, SECONDS = (0, 1), (0, 60)
FAULTS: dict[FaultKind, Kind] = {
    "lost_frames": Kind("link", 0.1, SHARE),
    "late_frames": Kind("link", 0.005, SECONDS),
    "duplicated_frames": Kind("link", 0.1, SHARE),
    "corrupt_frames": Kind("link", 0.02, SHARE),
    "bus_off": Kind("link"),
    "full_queue": Kind("link"),
    "silent_node": Kind("joint"),
    "node_reboot": Kind("joint", 0.02, SECONDS),  # To boot.
    "emergency": Kind("joint", 0x4210, (0x100, 0xFFFF)),  # The error code.
    "encoder_jump": Kind("joint", 0.3),
    "encoder_wrap": Kind("joint", 2 * math.pi),  # What the count loses.
    "encoder_freeze": Kind("joint"),
    "reversed_torque": Kind("joint"),
    "stuck_valve": Kind("hydraulic joint", 0.1, (-1, 1)),  # Where the spool sticks.
    "lost_supply": Kind("host with hydraulics"),
    "payload": Kind("host", 1.0, (0, 10_000)),  # Kilograms in the hand.
    "diverging_learner": Kind("host", 0.05, (0.001, 60)),  # Seconds in which the error doubles.
    "overrun": Kind("host", 0.007, SECONDS),
    "unplugged_port": Kind("sensor"),
    "babbling_port": Kind("serial sensor"),
    "saturated_gyro": Kind("gyro"),
    "frozen_imu": Kind("imu"),
    "lost_target": Kind("vision"),
    "full_disk": Kind("host"),
    "kill_host": Kind("host"),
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
    }[FAULTS[kind].target]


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
        window["amount"] = (
            FAULTS[injection.kind].default_amount if injection.amount is None else injection.amount
        )
        window["end_s"] = start_s + (injection.duration_s or math.inf)
        window["start_s"] = start_s

    def _check(self, injection: Injection) -> None:
        low, high = FAULTS[injection.kind].amounts
        if injection.amount is not None and not low <= injection.amount <= high:
            raise ValueError(f"mock.faults: {injection.kind}'s amount must be from {low:g} to {high:g}")
        names = candidates(self._rig, injection.kind)
        if injection.target not in names:
            raise ValueError(
                f"mock.faults: {injection.kind} cannot strike {injection.target!r}; "
                f"its target must be a {FAULTS[injection.kind].target} ({', '.join(names) or 'this rig has none'})"
            )
