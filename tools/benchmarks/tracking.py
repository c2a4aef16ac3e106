"""What learning does to the tracking error of whole rigs: python -m benchmarks.tracking [RIG ...]"""

import argparse

import numpy as np

import hil


def error_mm(source: str, learner: str, seconds: float, seed: int) -> float:
    rig = hil.load_rig(source, learner={"name": learner}).mocked()
    result = hil.run_task(rig, seconds, fast=True, seed=seed)
    if result.fault or result.refusal or result.error_rms is None:
        raise SystemExit(f"{source}, learner {learner}, seed {seed}: {result.fault or result.refusal}")
    return 1000 * result.error_rms


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rigs", nargs="*", default=["arm"])
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seeds", type=int, nargs=2, default=(100, 110), metavar=("FIRST", "END"))
    options = parser.parse_args()
    print("| Rig | Drives | Feedback alone (mm) | With learning (mm) | Ratio | Lowest ratio |")
    print("|---|---|---|---|---|---|")
    for source in options.rigs:
        rig = hil.load_rig(source)
        alone, learned = (
            np.array([error_mm(source, learner, options.seconds, seed) for seed in range(*options.seeds)])
            for learner in ("none", "auto")
        )
        profiles = ", ".join(sorted({joint.drive.profile for joint in rig.joints}))
        print(
            f"| {rig.name} | {len(rig.joints)} × {profiles} | {alone.mean():.1f} | {learned.mean():.2f} "
            f"| {alone.mean() / learned.mean():.0f} | {(alone / learned).min():.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
