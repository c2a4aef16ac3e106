from pathlib import Path

import numpy as np
import pytest

import hil
import lwpr_c
from hil_tools.data import read_recording


def test_a_recording_from_a_log_is_its_valid_samples(arm_run):
    rows = arm_run.rows.where(
        (arm_run.rows["sample_valid"] == 1) & (arm_run.rows["mode"] == hil.Mode.RUNNING)
    )
    recording = read_recording(arm_run.path)
    inputs = np.hstack(
        [rows[f"sample_{name}"] for name in ("position", "velocity", "acceleration", "velocity_change")]
    )
    np.testing.assert_array_equal(recording.inputs, inputs)
    np.testing.assert_array_equal(recording.outputs, rows["sample_torque"])
    assert recording.rate_hz == 480
    elbow = read_recording(arm_run.path, outputs="sample_torque.elbow")
    assert (len(elbow.input_names), elbow.output_names) == (28, ["sample_torque.elbow"])


def test_an_export_is_not_mistaken_for_samples_that_are_all_valid(command, sample):
    command("export", sample, "--signals", "sample_*")
    assert "cannot tell inputs from outputs" in command("fit", "log-v1.csv")[1]


def test_a_model_fitted_to_a_run_without_a_learner_helps_the_next_run(command):
    alone = hil.run_task(hil.load_rig("arm", learner={"name": "none"}), 6, fast=True, log="alone.mcap")
    assert command("fit", "alone.mcap")[0] == 0
    helped = hil.run_task(hil.load_rig("arm"), 3, fast=True, model=lwpr_c.load("alone.lwpr"))
    assert helped.fault is None
    assert helped.error_rms < alone.error_rms / 3


def test_tune_starts_where_fit_does_and_fit_then_gets_what_it_found(command, arm_run):
    _, tuned = command("tune", arm_run.path, "--trials", 3, "--jobs", 1, "--json")
    assert tuned["trials"][0]["stream_nmse"] == command("fit", arm_run.path, "--json")[1]["stream_nmse"]
    halved, usual = (np.array(tuned["trials"][n]["settings"]["metric"]) for n in (1, 0))
    np.testing.assert_allclose(halved, usual / 2)
    _, fitted = command("fit", arm_run.path, "--settings", tuned["settings_file"], "--json")
    assert fitted["stream_nmse"] == tuned["stream_nmse"]


def test_one_changed_setting_leaves_the_tasks_others(command, arm_run):
    usual = command("fit", arm_run.path, "--json")[1]["settings"]
    _, result = command("fit", arm_run.path, "--set", "width=2", "-o", "sample_torque.elbow", "--json")
    del usual["metric"]
    assert result["settings"] == usual | {"width": 2}


def test_a_residual_stays_one_however_it_is_fitted(command, arm_run):
    Path("run").mkdir()
    rig = hil.load_rig("arm", learner={"residual": True})
    label = hil.run_task(rig, 1, fast=True, log="run/log.mcap").model.settings["label"]
    for options in (["--outputs", "sample_torque"], ["--inputs", "1-14"], ["--set", "ridge=1"]):
        _, result = command("fit", "run", *options, "--json")
        assert lwpr_c.load(result["model"]).settings["label"] == label
    assert "but the log holds" in command("fit", arm_run.path, "--load", "log.lwpr")[1]
    assert command("fit", "run", "--load", "log.lwpr")[0] == 0


def test_a_log_without_a_valid_sample_says_so(edited):
    with pytest.raises(ValueError, match="valid sample"):
        read_recording(edited(lambda rows, about: rows.where(slice(3))))
