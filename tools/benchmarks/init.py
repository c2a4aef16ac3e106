"""Published robots, unedited: whether `hil init` writes a rig, and whether that rig runs and learns.

    python -m benchmarks.init [MODEL ...] [--only NAMES] [--seeds 0,1,2] [--seconds 30] [--drive PRESET] [--fallen]

Without a MODEL it takes every URDF of the example-robot-data package that has a joint. A robot passes if its run is
clean, and its hand's error is at most a fifth of that with feedback alone. Where no joint moves the hand, the
error is the joints'.
"""

import argparse
import tempfile
import warnings
from importlib.metadata import files
from pathlib import Path

import numpy as np

import hil
from benchmarks.results import write_table
from hil.description.notes import ModelWarning
from hil.description.xml_files import parse, read_markup
from hil.log.rows import Rows
from hil.log.summary import SCORED_FROM
from hil.runs import STOPS_ON_REQUEST, RunResult

LARGEST_RATIO = 0.2
FALLEN_S = 3
HEADER = [
    "Model", "Seed", "Joints", "Feedback alone (mm or mrad)", "Learning (mm or mrad)", "Ratio",
    "Ratio in the median joint", "Passes", "Learning's trouble", "Feedback's trouble",
]  # fmt: skip


def published_robots() -> list[Path]:
    paths = [Path(file.locate()) for file in files("example-robot-data") or () if file.suffix == ".urdf"]
    return [
        path
        for path in paths
        if any(j.get("type") != "fixed" for j in parse(read_markup(path)).findall("joint"))
    ]


def run(rig: hil.Rig, seconds: float, seed: int) -> tuple[RunResult, np.ndarray]:
    """Also each joint's RMS error, over the same part of the run as the hand's."""
    errors = []

    def listen(rows: Rows) -> None:
        errors.append((rows["position_true"] - rows["position_desired"])[rows["mode"] == hil.Mode.RUNNING])

    result = hil.run_task(rig, seconds, fast=True, seed=seed, listeners=[listen])
    if result.fault and result.fault.name in STOPS_ON_REQUEST:
        raise SystemExit(result.fault.cause)
    late = np.vstack(errors)[int(SCORED_FROM * sum(map(len, errors))) :]
    return result, np.sqrt((late**2).sum(axis=0) / max(len(late), 1))


def trouble(result: RunResult) -> str:
    found = result.fault or next(iter(result.shortfalls), None)
    return f"{found.name} ({found.device})" if found else str(result.refusal or "")


def compare(path: Path, seconds: float, seed: int, rested_s: float) -> list[object]:
    (alone, alone_errors), (learning, errors) = (
        run(hil.load_rig(path, learner={"name": name}, mock={"rested_s": rested_s}), seconds, seed)
        for name in ("none", "auto")
    )
    alone_m, learning_m = (result.error_rms or np.nan for result in (alone, learning))
    passes = learning.is_clean and not alone.fault and learning_m <= LARGEST_RATIO * alone_m
    ratios = (f"{ratio:.3f}" for ratio in (learning_m / alone_m, np.median(errors / alone_errors)))
    verdict = ["yes" if passes else "no", trouble(learning), trouble(alone)]
    return [len(errors), f"{1000 * alone_m:.1f}", f"{1000 * learning_m:.2f}", *ratios, *verdict]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("models", nargs="*", type=Path)
    parser.add_argument("--only", help="of the package's robots, those with these file names, without .urdf")
    parser.add_argument("--seeds", default="0")
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--drive", default="cia402-torque")
    parser.add_argument("--fallen", action="store_true", help="let each robot collapse before it is armed")
    options = parser.parse_args()
    warnings.simplefilter("ignore", ModelWarning)
    models = options.models or published_robots()
    if options.only:
        models = [
            path for path in published_robots() if path.stem in options.only.split(",")
        ] + options.models
    rows, n_written, n_passed = [], 0, 0
    for model in models:
        name, first = f"{model.parts[-3:][0]}/{model.name}", len(rows)
        with tempfile.TemporaryDirectory() as folder:
            try:
                path = hil.init_rig(model, Path(folder, "rig.toml"), drive=options.drive).path
                n_written += 1
                for seed in map(int, options.seeds.split(",")):
                    rows.append(
                        [name, seed, *compare(path, options.seconds, seed, FALLEN_S * options.fallen)]
                    )
            except ValueError as error:
                rows.append([name, *[""] * 6, "no", f"refused: {error}", ""])
        n_passed += all(row[HEADER.index("Passes")] == "yes" for row in rows[first:])
        print(*rows[first:], sep="\n", flush=True)
    title = (
        f"Of {len(models)} robots, {n_written} get a rig and {n_passed} pass. "
        f"The hand's RMS error over the last fifth of {options.seconds:g} s"
    )
    write_table("init", title, HEADER, rows)


if __name__ == "__main__":
    main()
