"""Neither a fault, a full disk nor a kill loses a model."""

import errno
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from rig_samples import PATIENT, load

import hil
import lwpr_c
from hil import checkpoints
from hil.log.tape import Tape
from hil_drivers.cycle import Fault

RUN = ("run", "desk_arm.toml", "--fast", "--seconds", 1.5, "--json")
AGAIN = (*RUN, "--load", "good.lwpr", "--save", "good.lwpr")


@pytest.fixture
def good(command, monkeypatch):
    """The bytes of good.lwpr, which lies beside its rig."""
    monkeypatch.setattr("hil_tools.picture.save_picture", lambda *_: None)
    command("copy-rig", "desk_arm")
    assert command(*RUN, "--save", "good.lwpr")[0] == 0
    return Path("good.lwpr").read_bytes()


def inject(text):
    with Path("desk_arm.toml").open("a") as rig:
        rig.write(f"[[mock.faults]]\n{text}\n")


def models():
    return sorted(path.name for path in Path().iterdir() if path.suffix in (".lwpr", ".tmp"))


def fail_saves(monkeypatch, is_hit):
    replace = Path.replace

    def replace_or_fail(source, target):
        if is_hit(Path(target)):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_or_fail)


def test_a_fault_that_does_not_name_the_learner_replaces_no_model(command, good):
    inject('kind = "bus_off"\ntarget = "motors"\nat_s = 0.5')
    for name in ("good.suspect.lwpr", "good.suspect-2.lwpr"):
        status, result = command(*AGAIN)
        assert (status, result["fault"], result["model"]) == (1, "bus_off", name)
        assert hil.load_model(name).n_samples > hil.load_model("good.lwpr").n_samples
    assert Path("good.lwpr").read_bytes() == good
    assert models() == ["good.lwpr", "good.suspect-2.lwpr", "good.suspect.lwpr"]


@pytest.mark.parametrize("fault", [Fault.INTERRUPTED, Fault.TERMINATED])
def test_a_stopped_run_saves_its_model_and_replaces_none(tmp_path, fault):
    result = hil.run_task(
        load("desk_arm"), 2, fast=True, watch=lambda robot, _: robot.session.loop.trip(fault)
    )
    path = tmp_path / "arm.lwpr"
    assert result.save_model(path) == path
    path.write_bytes(b"earlier")
    assert hil.load_model(result.save_model(path)).n_samples == result.model.n_samples > 0
    assert sorted(each.name for each in tmp_path.iterdir()) == ["arm.lwpr", "arm.unfinished.lwpr"]
    assert path.read_bytes() == b"earlier"


def test_a_failed_save_is_an_error_even_with_a_spare(command, good, monkeypatch):
    fail_saves(monkeypatch, lambda path: path.name == "good.lwpr")
    status, result = command(*AGAIN)
    assert (status, Path(result["model"]).name) == (3, "spare.lwpr")
    assert result["save_errors"] == ["cannot save the model to good.lwpr: No space left on device"]
    assert Path("good.lwpr").read_bytes() == good


def test_the_checkpoint_stays_if_the_model_cannot_be_saved_at_all(command, good, monkeypatch):
    fail_saves(monkeypatch, lambda path: path.name in ("good.lwpr", "spare.lwpr"))
    status, result = command(*AGAIN)
    assert (status, result["model"]) == (3, None)
    assert "good.checkpoint.lwpr" in result["save_errors"][-1]
    assert models() == ["good.checkpoint.lwpr", "good.lwpr"]


def test_a_log_that_ends_early_is_an_error_and_the_model_is_saved(command, good):
    inject('kind = "full_disk"\nat_s = 0.1')
    status, result = command(*AGAIN)
    assert (status, result["log_error"], result["model"]) == (3, "No space left on device", "good.lwpr")


def test_a_killed_run_leaves_a_checkpoint_beside_the_checkpoint_that_it_loaded(good):
    Path("good.checkpoint.lwpr").write_bytes(good)
    inject('kind = "kill_host"\nat_s = 10')
    run = ["run", "desk_arm.toml", "--fast", "--load", "good.checkpoint.lwpr", "--save", "good.lwpr"]
    assert (
        subprocess.run([sys.executable, "-m", "hil_tools", *run], capture_output=True).returncode
        == -signal.SIGKILL
    )
    assert Path("good.lwpr").read_bytes() == Path("good.checkpoint.lwpr").read_bytes() == good
    assert (
        hil.load_model("good.checkpoint-2.lwpr").n_samples > hil.load_model("good.lwpr").n_samples + 7 * 480
    )


def test_a_checkpoint_is_never_far_behind_on_the_virtual_clock(tmp_path):
    model, path = lwpr_c.LWPR(1, 1), tmp_path / "checkpoint.lwpr"
    keeper = checkpoints.Checkpoints(model, path, fast=True)
    for second in range(1, 300):
        model.update([second], [0])
        keeper.keep_up(second)
        assert second - hil.load_model(path).n_samples <= 20


def test_checkpoints_leave_a_virtual_run_exactly_as_it_was(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "INTERVAL_S", 0.1)
    path = tmp_path / "checkpoint.lwpr"
    plain, kept = (hil.run_task(load("desk_arm"), 2, fast=True, checkpoint=each) for each in (None, path))
    plain.model.save(tmp_path / "plain")
    kept.model.save(tmp_path / "kept")
    assert (tmp_path / "plain").read_bytes() == (tmp_path / "kept").read_bytes() == path.read_bytes()


def test_a_failing_checkpoint_is_reported_once_and_stops_nothing(tmp_path, monkeypatch, caplog):
    fail_saves(monkeypatch, lambda _: True)
    result = hil.run_task(load("desk_arm"), 3, fast=True, checkpoint=tmp_path / "checkpoint.lwpr")
    assert (result.is_clean, result.checkpoint, list(tmp_path.iterdir())) == (True, None, [])
    assert caplog.text.count("cannot save a checkpoint") == 1


def test_a_stalled_disk_holds_up_neither_the_plan_nor_learning_on_the_real_clock(tmp_path, monkeypatch):
    stalled, released, tape = threading.Event(), threading.Event(), Tape()
    monkeypatch.setattr(checkpoints, "FIRST_INTERVAL_S", 0.1)
    monkeypatch.setattr(os, "fsync", lambda _: (stalled.set(), released.wait(60)))
    path = tmp_path / "checkpoint.lwpr"
    with hil.Robot(
        load("bench", learner={"name": "auto"}, **PATIENT), checkpoint=path, listeners=[tape]
    ) as robot:
        try:
            robot.arm()
            while not stalled.is_set():
                robot.perform(0.1)
            n_samples = robot.read("samples_learned")
            while robot.read("samples_learned") < n_samples + 10:
                robot.perform(0.1)
            assert not path.exists()
            assert not robot.read("holding")
        finally:
            released.set()
    assert hil.load_model(path).n_samples == np.max(tape.rows()["samples_learned"])
