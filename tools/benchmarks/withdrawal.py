"""Learning against not learning, where a model goes wrong: python -m benchmarks.withdrawal [RIG ...]

Each situation runs twice on the virtual clock, with the default learner and with none. The score is the largest
ratio of their hand errors over any 2 s, from 2 s after each change until the next.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

import hil
from hil.log.rows import Rows

WINDOW_S = 2.0  # Ten times the withdrawal's own time, and short enough that a bad spell is not averaged away.
# Of the error with learning to that without. Friction alone makes two runs differ a little.
LARGEST_RATIO = 1.1
WEAK_SHARE = 0.06  # Of the torque limit, at an error of a third of the range: twice what friction holds.

Script = Callable[[hil.Robot], Iterator[None]]  # It yields at each change.


def pick_and_place(robot: hil.Robot, n_rounds: int = 6) -> Iterator[None]:
    """2 kg are picked up and put down every 8 s, in motion."""
    robot.perform(15)
    for load_kg in [2, 0] * n_rounds:
        yield
        robot.inject("payload", amount=load_kg)
        robot.perform(8)


def put_down_at_rest(robot: hil.Robot, load_kg: float = 3) -> Iterator[None]:
    """The robot learns with a load, comes to rest, puts it down, and after a while goes on."""
    for share in (1 / 3, 2 / 3):  # All at once, it would pull the lighter arms off their paths.
        robot.inject("payload", amount=share * load_kg)
        robot.perform(0.5)
    robot.inject("payload", amount=load_kg)
    robot.perform(10)
    robot.move_to(robot.rig.home)
    robot.wait()
    robot.wait(2)
    yield
    robot.inject("payload", amount=0)
    robot.wait(10)
    robot.perform(10)


def plain_minute(robot: hil.Robot) -> Iterator[None]:
    robot.perform(60)
    yield from ()


def with_a_weak_joint(rig: hil.Rig) -> hil.Rig:
    """Gains that go by inertia alone leave a light wrist, like the iiwa's, stuck in its own friction."""
    *others, last = rig.joints
    share = min(WEAK_SHARE * last.torque_limit / (last.span / 3) / last.kp, 1)
    weak = last.model_copy(update={"kp": share * last.kp, "kd": share * last.kd})
    return rig.model_copy(update={"joints": (*others, weak)})


SITUATIONS: dict[str, tuple[Script, Callable[[hil.Rig], hil.Rig]]] = {
    "pick and place": (pick_and_place, lambda rig: rig),
    "3 kg put down at rest": (put_down_at_rest, lambda rig: rig),
    "2 kg put down at rest": (partial(put_down_at_rest, load_kg=2), lambda rig: rig),
    "weak joint": (plain_minute, with_a_weak_joint),
}


@dataclass(frozen=True)
class Run:
    errors_m: NDArray[np.float64]  # For each cycle since arming.
    changes: list[int]  # The cycles of arming and of each change.
    fault: str | None


def run(rig: hil.Rig, script: Script, learner: str, seed: int) -> Run:
    rig = rig.model_copy(update={"learner": rig.learner.model_copy(update={"name": learner})})
    blocks = []

    def keep(rows: Rows) -> None:
        blocks.append(rows["task_error"][rows["mode"] == hil.Mode.RUNNING])

    with hil.Robot(rig, fast=True, seed=seed, listeners=[keep]) as robot:
        robot.arm()
        changes_s = [robot.time_s]
        with suppress(hil.FaultError):
            changes_s += (robot.time_s for _ in script(robot))
        fault = robot.fault and f"{robot.fault.name} ({robot.fault.device})"
    return Run(np.concatenate(blocks), [round((s - changes_s[0]) * rig.rate_hz) for s in changes_s], fault)


def worst_ratio(learned: Run, alone: Run, rate_hz: float) -> float:
    """Over the windows that both runs reached, and 0 if there are none."""
    width, n_cycles = round(WINDOW_S * rate_hz), min(len(learned.errors_m), len(alone.errors_m))
    learned_sums, alone_sums = (
        np.convolve(each.errors_m[:n_cycles] ** 2, np.ones(width))[width - 1 : n_cycles]
        for each in (learned, alone)
    )
    counts = np.ones(len(alone_sums), bool)
    for change in learned.changes:
        counts[max(change - width + 1, 0) : change + width] = False
    return float(np.sqrt(np.max(learned_sums[counts] / alone_sums[counts], initial=0)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rigs", nargs="*", default=["arm"])
    parser.add_argument("--seeds", type=int, nargs=2, default=(100, 110), metavar=("FIRST", "END"))
    parser.add_argument("--only", choices=SITUATIONS, help="one situation")
    options = parser.parse_args()
    print("| Rig | Situation | Worst ratio | Faults without learning | Faults with learning alone |")
    print("|---|---|---|---|---|")
    has_failed = False
    for source in options.rigs:
        for label in [options.only] if options.only else SITUATIONS:
            script, vary = SITUATIONS[label]
            rig = vary(hil.load_rig(source).mocked())
            pairs = [
                [run(rig, script, name, seed) for name in ("auto", "none")] for seed in range(*options.seeds)
            ]
            ratio = max(worst_ratio(*pair, rig.rate_hz) for pair in pairs)
            n_own = sum(bool(learned.fault and not alone.fault) for learned, alone in pairs)
            n_alone = sum(bool(alone.fault) for _, alone in pairs)
            print(f"| {rig.name} | {label} | {ratio:.2f} | {n_alone} | {n_own} |", flush=True)
            has_failed |= ratio > LARGEST_RATIO or n_own > 0
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
