"""What users stored with a release opens whole in every later one. Never write these samples again."""

import json
from pathlib import Path

import numpy as np
import pytest

import hil
import lwpr_c

FORMAT_1 = Path(__file__).parent / "samples" / "format-1"
FORMAT_2 = FORMAT_1.with_name("format-2")
EXPECTED = json.loads((FORMAT_1 / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED["models"])
def test_a_robots_model_predicts_what_it_did_and_goes_on_learning_on_its_rig(name):
    model, expected = lwpr_c.load(FORMAT_1 / f"{name}.lwpr"), EXPECTED["models"][name]
    assert model.n_samples == expected["n_samples"]
    np.testing.assert_allclose(model.predict(expected["x"]), expected["y"], atol=1e-9)
    rig_name, _, residual = name.partition("-")
    rig = hil.load_rig(FORMAT_1 / f"{rig_name}.toml", learner={"residual": bool(residual)})
    result = hil.run_task(rig, 1, fast=True, model=model)
    assert result.fault is None
    assert result.model.n_samples > expected["n_samples"]


@pytest.mark.parametrize("name", EXPECTED["logs"])
def test_a_log_has_its_cycles_and_its_report_names_its_fault(name, command):
    log, expected = hil.Log(FORMAT_1 / f"{name}.mcap"), EXPECTED["logs"][name]
    rows = log.read()
    assert (log.n_cycles, len(rows)) == (expected["n_cycles"], expected["n_signals"])
    assert rows["position"][-1].tolist() == expected["last_position"]
    assert command("report", FORMAT_1 / f"{name}.mcap", "--out", "report.html")[0] == 0
    assert "drive_emergency" in Path("report.html").read_text()


def test_the_cameras_of_a_format_1_rig_keep_the_calibration_that_its_mock_keys_gave():
    [vision] = hil.load_rig(FORMAT_1 / "reach.toml").sensors
    assert dict(vision.cameras) == {
        "bodies": ("left_camera", "right_camera"),
        "pixels_per_rad": 1000,
        "distortion": 0.15,
    }


@pytest.mark.parametrize("folder", [FORMAT_1, FORMAT_2])
def test_a_rig_of_each_format_reaches_by_its_cameras(folder):
    rig = hil.load_rig(folder / "reach.toml", learner={"name": "analytic"})
    result = hil.run_task(rig, 2, fast=True)
    assert result.is_clean
    assert result.error_rms < 0.01
