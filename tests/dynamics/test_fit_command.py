"""`hil fit --robot`, from recordings to a model that runs."""

from pathlib import Path

import numpy as np
import pytest
from dynamics.twin import JOINTS, URDF, record

import hil
from benchmarks.dynamics.accuracy import trained
from benchmarks.dynamics.recordings import read, rms_error
from benchmarks.dynamics.textbook import textbook_error

pytestmark = pytest.mark.filterwarnings("ignore::hil.description.notes.ModelWarning")


def save(recording, path, order=(0, 1, 2, 3)):
    columns = {"position": recording.positions[:, order], "effort": recording.torques[:, order]}
    np.savez(path, name=np.take(JOINTS, order), time=recording.times_s, **columns)
    return path


def test_its_figures_are_those_of_the_saved_model_and_of_pinocchios_textbook_fit(command, seed):
    train, test = record(seed + 1000, 20), record(seed, 8)
    files = save(train, "train.npz", (3, 0, 2, 1)), save(test, "test.npz")
    code, result = command("fit", files[0], "--robot", URDF, "--test", files[1], "--json")
    assert code == 0
    assert result["textbook_error_rms"] == pytest.approx(textbook_error(train, test), rel=0.02)
    model = hil.Dynamics.load(result["model"])
    assert result["error_rms"] == pytest.approx(rms_error(test, model.predict(*test.motion)), rel=1e-6)
    assert result["error_rms"] < 0.7 * result["textbook_error_rms"]
    assert Path(result["picture"]).read_bytes().startswith(b"\x89PNG")


def test_a_real_arm_gets_the_textbook_fit_at_its_best(command, shared):
    folder = shared / "robots" / "kuka_lwr4"
    arguments = folder / "train.npz", "--robot", folder / "robot.urdf", "--test", folder / "third.npz"
    result = command("fit", *arguments, "--json")[1]
    # As with Pinocchio, in the benchmark.
    assert result["textbook_error_rms"] == pytest.approx(0.581, rel=0.01)
    third = read(shared, "kuka_lwr4/third")
    saved, learned = hil.Dynamics.load(result["model"]), trained(shared, "kuka_lwr4/train")
    errors = [rms_error(third, model.predict(*third.motion)) for model in (saved, learned)]
    assert errors[0] == pytest.approx(errors[1], rel=1e-3)  # Which test_accuracy holds to its targets.
    assert errors[0] < 0.75 * 0.581


def test_without_a_test_file_the_end_is_scored_before_it_is_learned(command):
    recording = record(0, 20)
    code, text = command("fit", save(recording, "a.npz"), "--robot", URDF)
    early, late = recording.between(0, recording.times_s[1600]), recording.between(recording.times_s[1600])
    model = hil.Dynamics(URDF)
    model.learn(*early.rows)
    assert code == 0
    assert text.split("all joints")[1].split()[2] == f"{rms_error(late, model.predict(*late.motion)):.3f}"
    model.learn(*late.rows)
    np.testing.assert_allclose(
        hil.Dynamics.load("a.dynamics").predict(*late.motion), model.predict(*late.motion), atol=1e-3
    )


def test_joints_that_the_recording_lacks_are_fixed_and_named(command):
    code, result = command("fit", save(record(0, 8), "a.npz", (0, 1, 2)), "--robot", URDF, "--json")
    assert (code, hil.Dynamics.load(result["model"]).joints) == (0, JOINTS[:3])
    assert "does not name wrist" in result["notes"][0]


def test_a_runs_log_gives_a_model_that_the_next_run_starts_well_with(command):
    first = command("run", "desk_arm", "--fast", "--seconds", 12, "--learner", "none", "--json")[1]
    model = command("fit", first["log"], "--robot", "desk_arm", "--json")[1]["model"]
    code, second = command(
        "run", "desk_arm", "--fast", "--seconds", 2, "--seed", 1, "--load", model, "--json"
    )
    assert code == 0
    assert second["error_rms"] < first["error_rms"] / 10


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.npz --robot arm.urdf --test a.npz", "is also learned"),
        ("a.npz --robot arm.urdf --inputs q", "--inputs does not go with --robot"),
        ("a.npz --test short.npz", "--test needs --robot"),
        ("a.npz short.npz", "a second DATA needs --robot"),
        ("a.npz --robot arm.urdf --torque-scale x", "--torque-scale takes numbers"),
        ("a.npz --robot arm.urdf --test short.npz", "too short to test on"),
        ("a.npz --robot arm.urdf --save a.npz --force", "a.npz"),
        ("a.npz --robot missing.urdf", "missing.urdf"),
        ("a.npz --robot desk_arm", "turn"),
        ("a.npz --robot arm.urdf --load three.dynamics", "joints"),
    ],
)
def test_mistakes_are_named_and_nothing_is_written(command, arguments, message):
    Path("arm.urdf").write_bytes(URDF.read_bytes())
    save(record(0, 5), "a.npz"), save(record(0, 0.4), "short.npz")
    hil.Dynamics(URDF, JOINTS[:3]).save("three.dynamics")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    code, text = command("fit", *arguments.split())
    assert code != 0
    assert message in text
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
