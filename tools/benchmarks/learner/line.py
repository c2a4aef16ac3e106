"""The default learner beside a straight line, on every recording and on awkward synthetic streams."""

from pathlib import Path

import numpy as np

from benchmarks.learner import accuracy, streams
from benchmarks.learner.options import Options
from benchmarks.results import write_table
from hil_tools.baselines import linear_baseline
from hil_tools.data import read_recording

SEEDS = range(5)


def _recording_row(path: Path) -> list[str]:
    recording = read_recording(path)
    ours = accuracy.score_defaults(recording)
    line = linear_baseline(recording.inputs, recording.outputs, recording.block_rows)
    cells = [f"{path.parent.name}/{path.stem}".removeprefix("data/")]
    for our_error, line_error in ((ours.stream, line.stream), (ours.frozen, line.frozen)):
        cells += [f"{our_error:.3f}", f"{our_error / line_error:.2f}"]
    return cells


def _stream_row(name: str) -> list[str]:
    ours, ridge = np.transpose([streams.errors(name, seed) for seed in SEEDS])
    ratios = ours / ridge
    return [name, f"{np.median(ours):.4f}", f"{np.median(ratios):.2f}", f"{ratios.max():.2f}"]


def run(options: Options) -> None:
    paths = [options.data / f"{name}.npz" for name in accuracy.FILES]
    paths += sorted(options.data.parent.glob("robots/*/*.npz"))
    write_table(
        "learner-line",
        "The default learner's nMSE, and its ratio to that of hil fit's linear baseline",
        ["Recording", "Stream", "Ratio", "Frozen", "Ratio"],
        map(_recording_row, paths),
    )
    write_table(
        "learner-streams",
        f"The learner's nMSE, and its ratio to ridge regression's, over {len(SEEDS)} seeds",
        ["Stream", "Median nMSE", "Median ratio", "Worst ratio"],
        map(_stream_row, streams.STREAMS),
    )
