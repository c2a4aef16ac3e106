"""No command or call loses a file that the user did not mean to replace."""

import os
from pathlib import Path

import pytest

import hil
import lwpr_c

BRIEFLY = ("--fast", "--seconds", 0.1)


@pytest.fixture(autouse=True)
def no_picture(monkeypatch):
    monkeypatch.setattr("hil_tools.picture.save_picture", lambda *_: None)


def test_a_run_spares_an_earlier_run_and_files_that_are_not_models(command):
    assert command("run", "arm", *BRIEFLY, "--out", "first")[0] == 0
    Path("notes.txt").write_text("precious")
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    assert "--force" in command("run", "arm", *BRIEFLY, "--out", "first", "--seed", 1)[1]
    assert "is not a model" in command("run", "arm", *BRIEFLY, "--save", "notes.txt")[1]
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before
    assert command("run", "arm", *BRIEFLY, "--out", "first", "--seed", 1, "--force")[0] == 0
    assert hil.Log("first").about["seed"] == 1


def test_a_refused_run_leaves_the_users_empty_folder(command):
    Path("mine").mkdir()
    assert command("run", "arm", "--seconds", 0, "--out", "mine")[0] == 2
    assert Path("mine").is_dir()


def test_a_diverged_model_replaces_no_good_one_in_the_runs_own_folder(command):
    command("copy-rig", "arm")
    with Path("arm.toml").open("a") as rig:
        rig.write('[[mock.faults]]\nkind = "diverging_learner"\nat_s = 0.5\n')
    lwpr_c.LWPR(21, 7).save("model.lwpr")
    _, result = command("run", "arm.toml", "--fast", "--out", ".", "--save", "model.lwpr", "--json")
    assert (result["fault"], result["model"]) == ("learner_diverged", "suspect.lwpr")
    assert lwpr_c.load("model.lwpr").n_samples == 0


def test_saving_keeps_a_files_mode_and_replaces_nothing_but_files(tmp_path):
    model, private, pipe = lwpr_c.LWPR(1, 1), tmp_path / "private.lwpr", tmp_path / "pipe"
    private.touch(0o600)
    model.save(private)
    assert private.stat().st_mode & 0o777 == 0o600
    os.mkfifo(pipe)
    with pytest.raises(OSError, match="not a regular file"):
        model.save(pipe)
    with pytest.raises(NotADirectoryError, match=r"private\.lwpr/model"):
        model.save(private / "model")
    assert pipe.is_fifo()
    assert sorted(tmp_path.iterdir()) == [pipe, private]
