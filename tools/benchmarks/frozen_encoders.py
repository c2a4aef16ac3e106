"""How far a joint without a brake gets behind an encoder that freezes in a slow move, before the stop and after it."""

import argparse
from collections import defaultdict
from contextlib import suppress

import numpy as np

import hil
from benchmarks.faults import LARGEST_DROP, PRACTICE_S
from benchmarks.results import write_table
from hil.log.tape import Tape

DURATIONS_S = (3, 6, 20)  # Of a move in which each joint goes 15 to 50 % of the way to its nearer limit.
WATCH_S = 10
PAUSE_S = 0.25


def trial(rig: hil.Rig, joint: int, seed: int, model: hil.Dynamics | None) -> tuple[str, float, float]:
    """The outcome, and the joint's travel before the stop and while it is held, as shares of its range."""
    rng, name = np.random.default_rng(seed), rig.joint_names[joint]
    tape, duration_s = Tape("time_s", "position_true", "drive_enable"), float(rng.choice(DURATIONS_S))
    shares = rng.choice([-1, 1], len(rig.joints)) * rng.uniform(0.15, 0.5, len(rig.joints))
    with hil.Robot(rig, fast=True, seed=seed, model=model, listeners=[tape]) as robot:
        robot.arm()
        robot.wait(0.5)
        robot.move_to(rig.home + shares * rig.axes.room, duration_s)
        robot.wait(duration_s * rng.uniform(0.1, 0.7))
        frozen_s = robot.time_s
        robot.inject("encoder_freeze", name)
        with suppress(hil.FaultError):
            robot.wait(duration_s)
        for _ in range(round(WATCH_S / PAUSE_S)):
            robot.session.pass_time(PAUSE_S)
        fault, end_s, is_held = robot.fault, robot.time_s, name in robot.live_joints
    rows, stop_s = tape.rows(), fault.time_s if fault else end_s
    times_s, places = rows["time_s"], rows["position_true"][:, joint] / rig.joints[joint].span
    before = places[(frozen_s < times_s) & (times_s <= stop_s)]
    after = places[(stop_s <= times_s) & (times_s < end_s) & (rows["drive_enable"][:, joint] > 0)]
    outcome = f"`{fault.name}`, {'held' if is_held else 'let go'}" if fault else "no fault"
    return outcome, float(np.ptp(before)), float(np.ptp(after)) if len(after) else 0


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.frozen_encoders", description=__doc__)
    parser.add_argument("rig", nargs="?", default="desk_arm")
    parser.add_argument("--runs", type=int, default=72, help="for each learner")
    options = parser.parse_args()
    rig = hil.load_rig(options.rig).mocked()
    practised = hil.run_task(rig, PRACTICE_S, fast=True).model
    plain = hil.load_rig(options.rig, learner={"name": "none"}).mocked()
    travels = defaultdict(list)
    for learner, its_rig, model in (("default", rig, practised), ("`none`", plain, None)):
        for seed in range(options.runs):
            outcome, *shares = trial(its_rig, seed % len(rig.joints), seed, model and model.copy())
            travels[learner, outcome].append(shares)
    rows = [
        [
            *case,
            len(group),
            *(f"{100 * np.max(each):.1f} ({np.sum(each > LARGEST_DROP)})" for each in np.transpose(group)),
        ]
        for case, group in travels.items()
    ]
    header = ("Learner", "Outcome", "Runs", "Before the stop", "While held after it")
    caption = f"The largest travel in % of the range (and the runs over {LARGEST_DROP:.0%})"
    write_table("frozen-encoders", caption, header, rows)


if __name__ == "__main__":
    main()
