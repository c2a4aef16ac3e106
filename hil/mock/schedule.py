"""Which fault is injected into which device when, in memory that the mock's process shares."""

import math
from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hil.mock.settings import KINDS, Injection
from hil_drivers.mock.faults import WINDOW_DTYPE, Faults, Injected


class Amount(NamedTuple):
    default: float = 0
    lowest: float = -math.inf
    highest: float = math.inf


AMOUNTS = {
    Injected.LOST_FRAMES: Amount(0.1, 0, 1),
    Injected.LATE_FRAMES: Amount(0.005, 0, 60),
    Injected.DUPLICATED_FRAMES: Amount(0.1, 0, 1),
    Injected.CORRUPT_FRAMES: Amount(0.02, 0, 1),
    Injected.NODE_REBOOT: Amount(0.02, 0, 60),  # Seconds to boot.
    Injected.EMERGENCY: Amount(0x4210, 0x100, 0xFFFF),  # The error code.
    Injected.ENCODER_JUMP: Amount(0.3),
    Injected.ENCODER_WRAP: Amount(2 * math.pi),  # What the count loses.
    Injected.STUCK_VALVE: Amount(0.1, -1, 1),  # Where the spool sticks.
    Injected.PUSH: Amount(math.nan, -1e7, 1e7),  # The torque. Its default depends on the joint.
    Injected.PAYLOAD: Amount(1.0, 0, 10_000),  # Kilograms in the hand.
    Injected.DIVERGING_LEARNER: Amount(0.05, 0.001, 60),  # Seconds in which the error doubles.
    Injected.OVERRUN: Amount(0.007, 0, 60),
}


class Schedule:
    def __init__(self, possible: Mapping[str, Set[Injected]], memory: NDArray[np.float64]) -> None:
        """`possible` has the faults that each device acts on."""
        self._possible = possible
        self._windows = memory.view(WINDOW_DTYPE).reshape(len(possible), len(KINDS))

    @staticmethod
    def n_values(n_devices: int) -> int:
        return n_devices * len(KINDS) * WINDOW_DTYPE.itemsize // 8

    def clear(self) -> None:
        self._windows["start_s"] = self._windows["end_s"] = math.inf
        self._windows["fired_for_s"] = -1

    def _windows_of(self, device: str) -> NDArray[np.void]:
        return self._windows[list(self._possible).index(device), :]

    def faults_of(self, device: str) -> Faults:
        return Faults(self._windows_of(device))

    def is_due(self, kind: Injected, now_s: float) -> bool:
        return bool(self._windows_of("host")["start_s"][kind] <= now_s)

    def add(self, injection: Injection, zero_s: float) -> None:
        self.check([injection])
        kind = KINDS[injection.kind]
        start_s = zero_s + injection.at_s
        amount = AMOUNTS.get(kind, Amount()).default if injection.amount is None else injection.amount
        end_s = start_s + (injection.duration_s or math.inf)
        self.faults_of(injection.target).schedule(kind, start_s, end_s, amount)

    def check(self, injections: Sequence[Injection]) -> None:
        if len({(each.kind, each.target) for each in injections}) < len(injections):
            raise ValueError("mock.faults: list each kind only once for each target")
        for each in injections:
            _, low, high = AMOUNTS.get(KINDS[each.kind], Amount())
            if each.amount is not None and not low <= each.amount <= high:
                raise ValueError(f"mock.faults: {each.kind}'s amount must be from {low:g} to {high:g}")
            names = [name for name, faults in self._possible.items() if KINDS[each.kind] in faults]
            if each.target not in names:
                cure = (
                    f"its target must be one of {', '.join(names)}"
                    if names
                    else "no device of this rig has it"
                )
                raise ValueError(f"mock.faults: {each.kind} cannot be injected into {each.target!r}; {cure}")
