"""The four experiments of Vijayakumar et al. 2001, §3.2.3, and targets that cannot be reached."""

import tempfile
from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from benchmarks.results import plot, write_table
from benchmarks.robots.figures import HAND, error_mm, errors_mm, last, spread
from hil import FaultError, Robot, load_rig, run_task
from hil.log.rows import Rows
from hil.log.tape import Tape
from lwpr_c import LWPR

RATE_HZ = 480  # The rig's own.
EIGHT_S = 2  # The rig's own.
EIGHT = EIGHT_S * RATE_HZ
SETTLING_S = 6  # Three eights, for the hand to get under way before it is scored.
SCORED_S = 10  # Five eights.
N_EIGHTS = 30  # A minute, over which a drift of the posture would add up.
LINK_ERROR = 0.03  # With the offset below, the errors of a model that was never calibrated.
ENCODER_OFFSET_RAD = np.radians(2)
# From the eight's centre, in px: about 1.2 m ahead of the hand, 1.3 m to its right, and 1.4 m above it.
OUT_OF_REACH = ((0, 0, 900), (-700, 0, 0), (0, -850, 0))


@dataclass(frozen=True)
class Overreach:
    speed_share: float  # The fastest that any joint moved, over its limit.
    has_faulted: bool
    error_after_mm: float  # Back on the eight.


@dataclass(frozen=True)
class Babbled:
    frozen: Rows
    practised: Rows  # Thirty eights, after a minute of them.
    overreach: Overreach
    model: LWPR


def _overreach(robot: Robot, tape: Tape) -> Overreach:
    robot.wait()
    centre, began_s = np.array(robot.read("hand_target")), robot.time_s
    with suppress(FaultError):
        for offset in OUT_OF_REACH:
            robot.move_to(centre + offset, 3)
            robot.wait(6)
            robot.move_to(centre, 3)
            robot.wait(4)
        robot.perform(SETTLING_S + SCORED_S)
    clip = last(tape, robot, robot.time_s - began_s)
    share = np.max(np.abs(clip["velocity"]) / robot.rig.limits()["speed"])
    return Overreach(share, robot.fault is not None, error_mm(clip, slice(-SCORED_S * RATE_HZ, None)))


def _robot(seed: int, tape: Tape, **learner: Any) -> Robot:
    return Robot(load_rig("reach", learner=learner), fast=True, seed=seed, listeners=[tape])


def after_babbling(seed: int, babble_s: float) -> Babbled:
    tape = Tape(*HAND, "position", "velocity")
    with _robot(seed, tape) as robot:
        robot.arm()
        robot.babble(babble_s)
        robot.set_learning(False)
        robot.perform(SETTLING_S + SCORED_S)
        frozen = last(tape, robot, SCORED_S)
        robot.set_learning(True)
        robot.perform(60 + N_EIGHTS * EIGHT_S)
        practised, model = last(tape, robot, N_EIGHTS * EIGHT_S), robot.snapshot()
        return Babbled(frozen, practised, _overreach(robot, tape), model)


def from_scratch(seed: int) -> Rows:
    tape = Tape(*HAND)
    with _robot(seed, tape) as robot:
        robot.arm()
        robot.perform(60)
        return last(tape, robot, 60)


def analytic(seed: int) -> tuple[Rows, Overreach]:
    tape = Tape(*HAND, "velocity")
    with _robot(seed, tape, name="analytic") as robot:
        robot.arm()
        robot.perform(SETTLING_S + SCORED_S)
        return last(tape, robot, SCORED_S), _overreach(robot, tape)


def write_wrong_model(source: Path, copy: Path, seed: int) -> None:
    """Every link is too long or too short, and every joint's zero is off. The cameras stay calibrated."""
    rng, tree = np.random.default_rng([seed, 5]), ElementTree.parse(source)
    for part in [*tree.iterfind("worldbody/body//body"), *tree.iterfind(".//site")]:
        offset = np.array(part.get("pos", "0 0 0").split(), float) * (1 + LINK_ERROR * rng.choice([-1, 1]))
        part.set("pos", " ".join(map(str, offset)))
    for joint in tree.iterfind("worldbody//joint"):
        joint.set("ref", str(ENCODER_OFFSET_RAD * rng.choice([-1, 1])))
    tree.write(copy)


def analytic_with_wrong_model(seed: int) -> Rows:
    tape, source = Tape(*HAND), load_rig("reach").model
    assert source is not None
    with tempfile.TemporaryDirectory() as folder:
        write_wrong_model(source, Path(folder, "wrong.xml"), seed)
        with _robot(seed, tape, name="analytic", model=Path(folder, "wrong.xml")) as robot:
            robot.arm()
            robot.perform(SETTLING_S + SCORED_S)
            return last(tape, robot, SCORED_S)


def _draw(babbled: Babbled, scratch: Rows, exact: Rows) -> None:
    elbow = load_rig("reach").joint_names.index("right_elbow")
    centre = exact["hand_desired"].mean(axis=0)
    first_eights = {name: values[: SCORED_S * RATE_HZ] for name, values in babbled.practised.items()}
    clips = {
        "After babbling": babbled.frozen,
        "After a minute on the task": first_eights,
        "From scratch": scratch,
    }
    with plot("reach-experiments", 4) as panels:
        for panel, (title, clip) in zip(panels, clips.items(), strict=False):
            panel.plot(
                *1e3 * (exact["hand_desired"] - centre)[:, 1:].T, color="0.8", linewidth=4, label="desired"
            )
            panel.plot(
                *1e3 * (exact["hand_actual"] - centre)[-EIGHT:, 1:].T, "k--", linewidth=0.8, label="analytic"
            )
            panel.plot(*1e3 * (clip["hand_actual"] - centre)[:, 1:].T, linewidth=0.7, label="learned")
            panel.set(
                title=title, xlabel="y (mm)", ylabel="z (mm)", xlim=(-130, 130), ylim=(-110, 110), aspect=1
            )
        panels[0].legend(loc="upper center", ncols=3, fontsize="small")
        panels[3].plot(
            *(babbled.practised[name][:, elbow] for name in ("position", "velocity")), linewidth=0.3
        )
        panels[3].set(
            title=f"The elbow over {N_EIGHTS} eights", xlabel="angle (rad)", ylabel="velocity (rad/s)"
        )


def _draw_progress(scratch: Sequence[Rows], exact_mm: float) -> None:
    with plot("reach-from-scratch") as (panel,):
        for seed, clip in enumerate(scratch):
            panel.semilogy(np.arange(EIGHT_S, 61, EIGHT_S), errors_mm(clip, EIGHT), label=f"seed {seed}")
        panel.axhline(exact_mm, color="k", linestyle="--", label="analytic, exact model")
        panel.set(title="Learning from scratch", xlabel="time on the task (s)", ylabel="hand error (mm RMS)")
        panel.legend()


def experiments(pool: Executor, seeds: Sequence[int], babble_s: float) -> LWPR:
    """Return the first seed's trained model."""
    jobs = (
        pool.map(after_babbling, seeds, [babble_s] * len(seeds)),
        pool.map(from_scratch, seeds),
        pool.map(analytic, seeds),
        pool.map(analytic_with_wrong_model, seeds),
    )
    babbled, scratch, exact, wrong = list(jobs[0]), list(jobs[1]), list(jobs[2]), list(jobs[3])
    exact_mm, wrong_mm = np.array([error_mm(clip) for clip, _ in exact]), np.array([*map(error_mm, wrong)])
    practised_mm = np.array([error_mm(run.practised, slice(SCORED_S * RATE_HZ)) for run in babbled])
    scratch_mm = np.array([error_mm(clip, slice(-SCORED_S * RATE_HZ, None)) for clip in scratch])
    write_table(
        "reach-errors",
        f"Hand error on the eight (mm RMS, mean and range of {len(seeds)} seeds)",
        ["Inverse kinematics", "Error"],
        [
            ["Analytic, exact model", spread(exact_mm)],
            ["Analytic, links 3 % and zeros 2° wrong", spread(wrong_mm)],
            [
                f"Learned: {babble_s / 60:g} min of babbling, frozen",
                spread(error_mm(r.frozen) for r in babbled),
            ],
            ["Learned: and one minute on the task", spread(practised_mm)],
            ["Learned from scratch, from 50 to 60 s", spread(scratch_mm)],
        ],
    )
    overreaches = {"Learned": [run.overreach for run in babbled], "Analytic": [run for _, run in exact]}
    write_table(
        "reach-overreach",
        "Three targets out of reach, and then the eight again",
        ["Inverse kinematics", "Fastest joint, over its speed limit", "Faults", "Error afterwards (mm RMS)"],
        [
            [
                name,
                spread(run.speed_share for run in runs),
                sum(run.has_faulted for run in runs),
                spread(run.error_after_mm for run in runs),
            ]
            for name, runs in overreaches.items()
        ],
    )
    paths = [run.practised["position"].reshape(N_EIGHTS, EIGHT, -1) for run in babbled]
    write_table(
        "reach-ratios",
        "Reaching: errors against the analytic controller's, and how well the joints' paths repeat",
        ["Figure", "Mean (range)"],
        [
            ["Babbling and a minute, over analytic with the exact model", spread(practised_mm / exact_mm)],
            ["The same, over analytic with the wrong model", spread(practised_mm / wrong_mm)],
            ["From scratch, over analytic with the exact model", spread(scratch_mm / exact_mm)],
            [
                "Largest change of any joint from one eight to the next (rad)",
                spread((np.abs(np.diff(path, axis=0)).max() for path in paths), 4),
            ],
            ["The same over all 30 eights (rad)", spread((np.ptp(path, axis=0).max() for path in paths), 4)],
        ],
    )
    _draw(babbled[0], scratch[0], exact[0][0])
    _draw_progress(scratch, exact_mm.mean())
    return babbled[0].model


def real_time(model: LWPR | None, seconds: float, priority: int) -> None:
    counts: list[float] = []
    rig = load_rig("reach", loop={"priority": priority})
    result = run_task(
        rig, seconds, model=model, listeners=[lambda rows: counts.append(rows["samples_learned"][-1])]
    )
    summary, period_us = result.summary, 1e6 / rig.rate_hz
    assert result.model is not None
    p50, p99 = summary.compute.percentile(50), summary.compute.percentile(99)
    write_table(
        "reach-compute",
        f"26 joints on the real clock for {seconds:g} s; the loop is {result.scheduling}",
        [
            "Fields",
            "Cycles",
            "Cycles that learned",
            "Compute p50 (µs)",
            "p99 (µs)",
            "p99 of the period",
            "Fault",
        ],
        [
            [
                result.model.n_fields,
                summary.cycles,
                int(counts[-1]),
                f"{p50:.0f}",
                f"{p99:.0f}",
                f"{100 * p99 / period_us:.1f} %",
                result.fault.name if result.fault else "none",
            ]
        ],
    )
