"""True retinal slip on the mock head: the reflexes alone, a linear learner, LWPR, and an ideal feed-forward."""

import argparse
from collections.abc import Sequence
from itertools import pairwise, product
from typing import Any

import numpy as np

import hil
from benchmarks.ideal_gaze import with_ideal_feedforward
from benchmarks.results import plot, write_table
from hil.log.recorder import Listener
from hil.log.tape import Tape
from hil.runs import RunResult
from hil.tasks.gaze.task import LOCAL_MODELS

MOTIONS = ("sine", "irregular")
LEARNERS = {
    "none": "reflexes alone",
    "linear": "linear (RLS)",
    "stepped": "linear + friction step",
    "auto": "LWPR",
}
FLOORS = {"smooth": "ideal but for cogging", "gyro": "ideal, from the gyro", "truth": "ideal, from the truth"}
# One early and one late, to show how fast each learner is and where it ends.
WINDOWS_S = ((16, 20), (48, 60))
TUNING_SEEDS = (100, 101)  # Apart from those that are reported.
# Twelve settings each. A ridge of None is the learner's mix of several.
GRIDS: dict[str, list[dict[str, Any]]] = {
    "linear": [
        {"forgetting_start": forgetting, "forgetting_end": forgetting, "ridge": ridge}
        for forgetting, ridge in product((0.98, 0.993, 0.998, 0.9995), (0.03, 1.0, None))
    ],
    "auto": [
        {"input_scale": [angle_rad] * 3 + [rate_rad_s] * 3, "forgetting_start": forgetting}
        for angle_rad, rate_rad_s, forgetting in product((0.1, 0.15), (0.7, 1.2, 2.0), (0.99, 0.999))
    ],
}


def run(
    learner: str, motion: str, seconds: float, seed: int, listeners: Sequence[Listener] = (), **options: Any
) -> RunResult:
    if learner == "stepped":  # Shows how much of LWPR's lead is this one nonlinearity.
        learner, options = "linear", {"step_width": LOCAL_MODELS["step_width"]}
    rig = hil.load_rig("gaze", learner={"name": learner, "options": options}, task={"motion": motion})
    return _run(rig, seconds, seed, listeners)


def _run(rig: hil.Rig, seconds: float, seed: int, listeners: Sequence[Listener] = ()) -> RunResult:
    result = hil.run_task(rig, seconds, fast=True, seed=seed, listeners=listeners)
    if result.fault:
        raise SystemExit(f"{rig.learner}, {rig.task}, seed {seed}: {result.fault}")
    return result


def slips_mrad(
    results: Sequence[RunResult], windows_s: Sequence[tuple[float, float]] = WINDOWS_S
) -> np.ndarray:
    """The RMS slip of each run in each window."""
    return 1e3 * np.array([[result.summary.error.rms(*window) for window in windows_s] for result in results])


def measure(motion: str, seed: int) -> dict[str, RunResult]:
    """Every learner and floor on one motion. The ideal feed-forward is worked out from the reflexes' run."""
    tape, seconds = Tape("time_s", "position_true", "velocity_age_s", "head_motion"), WINDOWS_S[-1][1]
    results = {name: run(name, motion, seconds, seed, [tape] if name == "none" else []) for name in LEARNERS}
    rig = hil.load_rig("gaze", learner={"name": "none"}, task={"motion": motion})
    for name in FLOORS:
        ideal = with_ideal_feedforward(
            rig, tape.rows(), from_gyro=name != "truth", knows_cogging=name != "smooth"
        )
        results[name] = _run(ideal, seconds, seed)
    print(motion, seed, *slips_mrad(list(results.values())).round(1), flush=True)
    return results


def compare(n_seeds: int) -> None:
    labels, others = LEARNERS | FLOORS, ("linear", "stepped", *FLOORS)
    rows, ratio_rows = [], []
    with plot("gaze", len(MOTIONS)) as panels:
        for motion, panel in zip(MOTIONS, panels, strict=True):
            runs, slips = [measure(motion, seed) for seed in range(n_seeds)], {}
            for name, label in labels.items():
                slips[name] = slips_mrad([each[name] for each in runs])
                curves = np.array([each[name].summary.error.points(1.25) for each in runs]).mean(axis=0)
                panel.semilogy(curves[0], 1e3 * curves[1], label=label)
            panel.set(title=f"{motion} head motion", xlabel="time (s)", ylabel="true slip, RMS (mrad)")
            panel.legend(fontsize="x-small", ncols=2, loc="right", bbox_to_anchor=(1, 0.66))
            for index, window in enumerate(WINDOWS_S):
                where = [motion, "{} to {}".format(*window)]
                ratios = [slips["auto"][:, index] / slips[name][:, index] for name in others]
                rows.append(where + [f"{slips[name][:, index].mean():.1f}" for name in labels])
                ratio_rows.append(where + [f"{ratio.mean():.2f} ({ratio.max():.2f})" for ratio in ratios])
    header = ("Motion", "Seconds", *labels.values())
    write_table("gaze", f"True slip in mrad: the mean of {n_seeds} seeds", header, rows)
    header = ("Motion", "Seconds", *(labels[name] for name in others))
    write_table(
        "gaze-ratios", "LWPR's slip over each other's: the mean (and the worst seed)", header, ratio_rows
    )


def endure(minutes: float) -> None:
    edges_s = np.linspace(0, 60 * minutes, 7)
    windows_s = [(max(start, WINDOWS_S[0][1]), end) for start, end in pairwise(edges_s)]
    rows = []
    for motion, learner in product(MOTIONS, ("linear", "auto")):
        result = run(learner, motion, edges_s[-1], seed=0)
        worst = 1e3 * result.summary.error.points(WINDOWS_S[0][1])[1][1:].max()
        slips = (*slips_mrad([result], windows_s)[0], worst)
        rows.append([motion, LEARNERS[learner], *(f"{slip:.1f}" for slip in slips)])
    header = ("Motion", "Learner", *(f"to {end / 60:.0f} min" for end in edges_s[1:]), "Worst 20 s")
    write_table("gaze-long", "True slip in mrad after the first 20 s", header, rows)


def tune() -> None:
    for learner, grid in GRIDS.items():
        rows = []
        for options in grid:
            runs = [
                [run(learner, motion, 60, seed, **options) for seed in TUNING_SEEDS] for motion in MOTIONS
            ]
            slips = np.concatenate([slips_mrad(results).mean(axis=0) for results in runs])
            rows.append([options, *(f"{slip:.1f}" for slip in slips), f"{np.exp(np.log(slips).mean()):.2f}"])
        header = (
            "Setting",
            *(f"{motion} {end} s" for motion in MOTIONS for _, end in WINDOWS_S),
            "Geometric mean",
        )
        write_table(f"gaze-tuning-{learner}", f"{LEARNERS[learner]}: true slip in mrad", header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gaze", description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--minutes", type=float, default=30, help="of the long runs; under 3 skips them")
    parser.add_argument("--tune", action="store_true", help="search both learners' settings, on other seeds")
    options = parser.parse_args()
    if options.tune:
        tune()
        return
    compare(options.seeds)
    if options.minutes >= 3:
        endure(options.minutes)


if __name__ == "__main__":
    main()
