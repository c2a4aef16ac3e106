"""With its defaults, the learner is not much worse than a straight line."""

import pytest

from benchmarks.learner import streams
from hil_tools.baselines import linear_baseline
from hil_tools.data import read_recording
from hil_tools.fit_settings import new_model
from hil_tools.scoring import score


# Within the default `extrapolation`, a query far beyond all others gets a bounded answer, and a line's is exact.
@pytest.mark.parametrize("name", [name for name in streams.STREAMS if name != "Heavy-tailed inputs"])
def test_on_awkward_streams(name, seed):
    ours, ridge = streams.errors(name, seed)
    assert ours < 1.5 * ridge


@pytest.mark.parametrize("name", ["ur10e/train", "ur10e/sweep", "ur10e/point_to_point", "kuka_lwr4/train"])
def test_on_a_real_robots_new_motions(shared, name):
    recording = read_recording(shared / "robots" / f"{name}.npz")
    rows = recording.inputs, recording.outputs, recording.block_rows
    ours, line = score(new_model(*rows[:2], {}), *rows), linear_baseline(*rows)
    assert ours.stream < 1.1 * line.stream
    assert ours.frozen < 1.1 * line.frozen
