import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pytest

import lwpr_c
from hil_tools.fit_settings import load_settings, parse_assignments
from hil_tools.scoring import score
from hil_tools.tuning import tune

TIMES_S = np.arange(2000) / 50
INPUTS = np.column_stack([np.sin(1.3 * TIMES_S), 100 * np.sin(2.1 * TIMES_S)])
OUTPUTS = np.column_stack([np.cos(2 * INPUTS[:, 0]), INPUTS.prod(axis=1)])


@pytest.fixture
def hil(command):
    """Runs the command in a folder that holds arm.csv."""
    rows = np.column_stack([TIMES_S, INPUTS, OUTPUTS, np.zeros(2000)])
    np.savetxt("arm.csv", rows, delimiter=",", header="time,q1,q2,tau1,tau2,tau3", comments="")
    return lambda line: command(*line.split())


def test_fit_beats_the_line_and_saves_a_model_that_works_in_the_files_units(hil):
    code, result = hil("fit arm.csv --json")
    assert code == 0
    assert result["stream_nmse"] < result["linear"]["stream_nmse"] / 5
    assert (result["block_rows"], result["stream_nmse_per_output"][2]) == (50, None)
    predictions = lwpr_c.load(result["model"]).predict(INPUTS)[:, :2]
    assert (np.mean((predictions - OUTPUTS) ** 2, axis=0) < 0.1 * OUTPUTS.var(axis=0)).all()


def test_fit_prints_a_row_for_each_output(hil):
    rows = {line.split()[0]: line.split()[1:] for line in hil("fit arm.csv")[1].splitlines() if line}
    result = hil("fit arm.csv --json")[1]
    assert float(rows["tau1"][0]) == pytest.approx(result["stream_nmse_per_output"][0], rel=0.05)
    assert float(rows["mean"][3]) == pytest.approx(result["linear"]["frozen_nmse"], rel=0.05)
    assert rows["tau3"] == ["constant"] * 4


def test_fit_replaces_a_file_only_when_told_to(hil):
    Path("arm.lwpr").write_text("precious")
    assert hil("fit arm.csv --json")[1]["model"] == "arm-2.lwpr"
    assert "--force" in hil("fit arm.csv --save arm.lwpr")[1]
    assert "the recording itself" in hil("fit arm.csv --save arm.csv --force")[1]
    assert Path("arm.lwpr").read_text() == "precious"
    assert hil("fit arm.csv --load arm-2.lwpr --save arm.lwpr --force")[0] == 0
    assert lwpr_c.load("arm.lwpr").n_samples == 4000


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit missing.csv", "No such file"),
        ("fit arm.csv --save nowhere/arm.lwpr", "folder is missing"),
        ("fit arm.csv --set metrik=1", "metric"),
        ("fit arm.csv --set metric", "NAME=VALUE"),
        ("fit arm.csv --set n_inputs=3", "comes from the data"),
        ("fit arm.csv --settings arm.csv", "not JSON"),
        ("fit arm.csv --rate 0", "positive"),
        ("fit arm.csv --rate fast", "--rate"),
        ("fit", "Missing argument"),
        ("fit arm.csv --outputs tau3", "constant"),
        ("tune arm.csv --set w_gen=7", "w_gen"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_no_file(hil, line, message):
    code, result = hil(line + " --json")
    assert code == 2
    assert message in result["error"]
    assert [path.name for path in Path().iterdir()] == ["arm.csv"]


def test_what_tune_finds_is_what_fit_and_python_then_get(hil):
    tuned = hil("tune arm.csv --trials 25 --set max_fields=200 --json")[1]
    assert tuned["stream_nmse"] < tuned["trials"][0]["stream_nmse"] / 2
    assert len(tuned["trials"]) <= 25
    assert all(trial["settings"]["max_fields"] == 200 for trial in tuned["trials"])
    assert hil("fit arm.csv --settings arm.settings.json --json")[1]["stream_nmse"] == tuned["stream_nmse"]

    model = lwpr_c.LWPR(2, 3, input_scale=INPUTS.std(axis=0), **load_settings("arm.settings.json"))
    outputs = np.column_stack([OUTPUTS, np.zeros(2000)])
    assert score(model, INPUTS, outputs, 50).stream == pytest.approx(tuned["stream_nmse"])


def test_the_search_is_the_same_on_one_thread_and_on_other_processes():
    alone = tune(INPUTS, OUTPUTS, 50, max_trials=15, n_jobs=1)
    with joblib.parallel_config(backend="loky"):
        spread_out = tune(INPUTS, OUTPUTS, 50, max_trials=15, n_jobs=2)
    assert [trial.settings for trial in spread_out.trials] == [trial.settings for trial in alone.trials]
    assert spread_out.best.score.stream == alone.best.score.stream


def test_a_version_1_settings_file_still_works(hil):
    Path("old.json").write_bytes((Path(__file__).parents[1] / "samples" / "settings-v1.json").read_bytes())
    result = hil("fit arm.csv --settings old.json --set metric=9 --set extrapolation=inf --json")[1]
    assert result["n_fields"] == 3


def test_values_are_read_as_people_type_them():
    typed = [
        "w-gen=.5",
        "width = 1, INF",
        "adaptive=False",
        "local=pls",
        "label='Left Arm'",
        "metric=[1,2e3]",
    ]
    expected = [0.5, (1, 1e100), False, "pls", "Left Arm", [1, 2000]]
    assert list(parse_assignments(typed).values()) == expected
    assert parse_assignments(["label=..."]) == {"label": "..."}


def test_an_infinite_setting_does_not_spoil_the_json(hil):
    code, result = hil("fit arm.csv --set extrapolation=1e999 --json")
    assert (code, result["settings"]) == (0, {"extrapolation": None})


def test_help_imports_nothing_heavy():
    probe = "import sys, hil_tools.cli; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "scipy", "joblib"} & set(modules.split())
