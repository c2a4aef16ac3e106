import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from rig_samples import path_of

import hil


def test_the_summary_agrees_with_the_log_and_the_files_exist(command, tmp_path):
    status, result = command("run", "arm", "--fast", "--seconds", 5, "--json")
    log = hil.Log(result["log"]).read()
    errors = np.linalg.norm(log["hand_desired"] - log["hand_actual"], axis=1)[log["mode"] == hil.Mode.RUNNING]
    assert (status, result["cycles"], result["fault"], result["missed_deadlines"]) == (0, 2400, None, 0)
    assert result["error_rms"] == pytest.approx(np.sqrt(np.mean(errors[-480:] ** 2)), rel=0.005)
    assert result["compute_us"]["p50"] == pytest.approx(np.median(log["compute_us"]), rel=0.3)
    assert np.allclose(np.diff(log["time_s"]), 1 / 480)
    assert (tmp_path / result["picture"]).read_bytes().startswith(b"\x89PNG")
    assert hil.load_model(result["model"]).n_fields == result["n_fields"]


def test_the_same_seed_gives_the_same_log(tmp_path):
    def values(seed):
        hil.run_task(hil.load_rig("arm"), 2, fast=True, seed=seed, log=tmp_path / "log.mcap")
        log = hil.Log(tmp_path / "log.mcap").read()
        return np.column_stack([signal for name, signal in log.items() if not name.endswith("_us")])

    assert np.array_equal(values(5), values(5))
    assert not np.array_equal(values(5), values(6))


def test_a_loaded_model_goes_on_learning_and_a_diverged_one_does_not_replace_it(command, tmp_path):
    command("copy-rig", "arm")
    assert command("run", "arm.toml", "--fast", "--seconds", 2, "--save", "arm.lwpr")[0] == 0
    n_first = hil.load_model("arm.lwpr").n_samples
    again = ("run", "arm.toml", "--fast", "--seconds", 2, "--load", "arm.lwpr", "--save", "arm.lwpr")
    assert command(*again, "--log", "again.mcap")[0] == 0
    n_second = hil.Log("again.mcap")["samples_learned"][-1]
    good = (tmp_path / "arm.lwpr").read_bytes()
    assert n_second == pytest.approx(n_first, rel=0.1)
    assert hil.load_model("arm.lwpr").n_samples == n_first + n_second
    with (tmp_path / "arm.toml").open("a") as rig:
        rig.write('[[mock.faults]]\nkind = "diverging_learner"\nat_s = 1\n')
    status, output = command(*again)
    assert status == 1
    assert "FAULT" in output
    assert (tmp_path / "arm.lwpr").read_bytes() == good


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["leg"], "built-in rigs are arm"),
        (["arm", "--seconds", "nan"], "between one cycle and a year"),
        (["arm", "--seconds", 0], "between one cycle and a year"),
        (["arm", "--learner", "magic"], "choose none, auto"),
        (["arm", "--load", "notes.txt"], "notes.txt"),
        (["arm", "--log", "notes.txt"], "is not a log"),
        (["arm", "--save", "absent/model.lwpr"], "folder is missing"),
    ],
)
def test_bad_input_is_one_clear_line_and_nothing_is_lost(command, tmp_path, arguments, message):
    (tmp_path / "notes.txt").write_text("precious")
    status, output = command("run", *arguments, "--fast", "--json")
    assert status == 2
    assert message in output["error"]
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("notes.txt", "precious")]


def test_a_real_rig_is_refused_without_the_flag_and_rehearsed_with_mock(command, tmp_path):
    command("copy-rig", "desk_arm")
    real = path_of("desk_arm").read_text().replace('interface = "mock"', 'interface = "virtual"')
    (tmp_path / "desk_arm.toml").write_text(real)
    assert "--allow-motion" in command("run", "desk_arm.toml")[1]
    assert "--mock" in command("run", "desk_arm.toml", "--fast")[1]
    assert command("run", "desk_arm.toml", "--mock", "--fast", "--seconds", 1)[0] == 0
    status, output = command("sim", "desk_arm.toml", "--seconds", 0.1, "--json")
    assert (status, output["powered"]) == (0, [False] * 3)
    assert os.sched_getscheduler(0) == os.SCHED_OTHER


@pytest.mark.parametrize("residual", [False, True])
def test_a_whole_model_and_a_residual_are_never_mistaken_for_each_other(command, residual):
    rig = hil.load_rig("arm", learner={"name": "rls", "residual": residual})
    learned = hil.run_task(rig, 2, fast=True, log="run.mcap").model
    assert command("fit", "run.mcap")[0] == 0
    fitted = hil.load_model("run.lwpr")
    assert fitted.settings == learned.settings
    assert hil.run_task(rig, 0.1, fast=True, model=fitted).fault is None
    with pytest.raises(ValueError, match=f"set this key to {str(residual).lower()}"):
        hil.run_task(hil.load_rig("arm", learner={"residual": not residual}), 1, fast=True, model=fitted)


def test_a_csv_task_follows_its_file_over_and_over(tmp_path):
    times_s = np.linspace(0, 2, 101)
    poses = hil.load_rig("desk_arm").home + 0.1 * (1 - np.cos(np.pi * times_s))[:, None]
    motion = tmp_path / "motion.csv"
    np.savetxt(
        motion, np.column_stack([times_s, poses]), delimiter=",", header="t,turn,lift,bend", comments=""
    )
    rig = hil.load_rig("desk_arm", task={"kind": "csv", "file": str(motion)})
    result = hil.run_task(rig, 8, fast=True, log=tmp_path / "run.mcap")
    turn = hil.Log(tmp_path / "run.mcap")["position_desired"][:, 0]
    assert (result.fault, result.refusal) == (None, None)
    assert turn.max() == pytest.approx(0.2, abs=1e-4)
    assert np.sum(np.diff((turn > 0.19).astype(int)) == 1) == 3


def test_a_rig_can_have_its_host_killed_and_the_log_still_opens(command, tmp_path):
    command("copy-rig", "arm")
    with (tmp_path / "arm.toml").open("a") as rig:
        rig.write('[[mock.faults]]\nkind = "kill_host"\nat_s = 20\n')
    run = [sys.executable, "-m", "hil_tools", "run", "arm.toml", "--fast", "--log", "run.mcap"]
    assert subprocess.run(run, capture_output=True).returncode == -signal.SIGKILL
    # The virtual clock runs up to 8 s ahead of the disk.
    assert 10 < hil.Log("run.mcap")["time_s"][-1] < 20.5
