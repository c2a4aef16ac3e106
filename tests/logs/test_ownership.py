"""No log replaces another, or has two writers."""

import subprocess
import sys
from pathlib import Path

import pytest

import hil

BRIEFLY = ("run", "desk_arm", "--fast", "--seconds", 0.1, "--json")


@pytest.fixture(autouse=True)
def no_picture(monkeypatch):
    monkeypatch.setattr("hil_tools.picture.save_picture", lambda *_: None)


def seeds(folder):
    return {path.name: hil.Log(path).about["seed"] for path in folder.glob("*.mcap")}


def test_a_script_that_is_run_again_finds_its_new_log_and_keeps_the_others(tmp_path):
    for seed in range(3):
        hil.run_task(hil.load_rig("desk_arm"), 0.1, fast=True, seed=seed, log=tmp_path / "run.mcap")
    assert seeds(tmp_path) == {"run.1.mcap": 0, "run.2.mcap": 1, "run.mcap": 2}


def test_only_force_replaces_a_log_and_only_with_another(command, tmp_path):
    command(*BRIEFLY, "--log", "run.mcap")
    assert command(*BRIEFLY, "--log", "run.mcap", "--seed", 1)[1]["earlier_log"] == "run.1.mcap"
    assert command(*BRIEFLY, "--log", "run.mcap", "--seed", 2, "--force")[1]["earlier_log"] is None
    assert command(*BRIEFLY, "--log", "run.mcap", "--learner", "magic", "--force")[0] == 2
    assert seeds(tmp_path) == {"run.1.mcap": 0, "run.mcap": 2}


def test_a_log_that_is_being_written_is_refused_to_all_others(command, sample):
    Path("link.mcap").symlink_to("run.mcap")
    with hil.Robot("desk_arm", fast=True, log="run.mcap") as robot:
        robot.arm()
        for name in ("run.mcap", "link.mcap"):
            with pytest.raises(FileExistsError, match="another robot"), hil.Robot("arm", fast=True, log=name):
                pass
        assert "another robot" in command(*BRIEFLY, "--log", "run.mcap", "--force")[1]["error"]
        assert "another robot" in command("report", sample, "-o", "run.mcap", "--force")[1]
        claim = "import pathlib, hil.log.ownership as o; o.new_log_file(pathlib.Path('run.mcap')).__enter__()"
        assert b"another robot" in subprocess.run([sys.executable, "-c", claim], capture_output=True).stderr
        robot.perform(0.5)
    log = hil.Log("run.mcap")
    assert (log.condition, log.n_cycles) == ("complete", round(480 * log["time_s"][-1]))
    assert sorted(path.name for path in Path().iterdir()) == ["link.mcap", "run.mcap"]


def test_robots_may_share_dev_null():
    with (
        hil.Robot("desk_arm", fast=True, log="/dev/null"),
        hil.Robot("arm", fast=True, log="/dev/null") as robot,
    ):
        robot.arm()
    assert robot.session.log.error is None


@pytest.mark.parametrize("option", [("--save", "out/log.mcap"), ("--log", "out/model.lwpr")])
def test_a_runs_files_do_not_replace_each_other(command, option):
    Path("out").mkdir()
    assert "another of the run's files" in command(*BRIEFLY, "--out", "out", *option)[1]["error"]
