"""What a newcomer is likely to type either works, or names its cure."""

import tomllib
from pathlib import Path

import pytest
import typer

import hil
import lwpr_c
from hil_tools.cli import app

BRIEFLY = ("--fast", "--seconds", 0.1)


@pytest.fixture(autouse=True)
def no_picture(monkeypatch):
    monkeypatch.setattr("hil_tools.picture.save_picture", lambda *_: None)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A run's folder, and beside it a model of LWPR alone."""
    folder, rig = tmp_path_factory.mktemp("runs"), hil.load_rig("desk_arm")
    (run := folder / "run").mkdir()
    hil.run_task(rig, 1, fast=True, log=run / "log.mcap").save_model(run / "model.lwpr")
    lwpr_c.LWPR(2, 1).save(folder / "alone.lwpr")
    return {"RUNS": folder, "RUN": run, "LWPR": folder / "alone.lwpr", "URDF": rig.model}


@pytest.mark.parametrize(
    ("line", "cure"),
    [
        ("run URDF", "hil init writes a rig"),
        ("doctor URDF", "hil init writes a rig"),
        ("run arm --fast --motion sine", "--motion is for the task gaze"),
        ("run desk_arm --fast --out LWPR", "--out must be a folder"),
        ("run desk_arm --fast --out new --save elsewhere/a.lwpr", "its folder is missing"),
        ("report RUNS", "the folder of one run"),
        ("export LWPR --format urdf", "hil fit --robot makes"),
        ("export RUN --format c --signals position", "are for a log"),
        ("fit RUN --load RUN", "needs --robot"),
        ("fit RUN --robot desk_arm --load LWPR", "does not go with --robot"),
    ],
)
def test_a_mistake_names_its_cure_and_leaves_no_file(command, files, line, cure):
    code, result = command(*(files.get(word, word) for word in line.split()), "--json")
    assert code == 2
    assert cure in result["error"]
    assert list(Path().iterdir()) == []


def test_a_runs_folder_stands_for_its_model(command, files):
    assert command("export", files["RUN"], "--format", "urdf")[0] == 0
    assert hil.Dynamics("model.urdf").joints == hil.load_rig("desk_arm").joint_names
    fields = hil.load_model(files["RUN"] / "model.lwpr").n_fields
    code, result = command("run", "desk_arm", *BRIEFLY, "--load", files["RUN"], "--json")
    assert code == 0
    assert result["n_fields"] >= fields > 0


def test_files_may_go_into_the_folder_that_the_run_makes(command):
    assert (
        command("run", "desk_arm", *BRIEFLY, "--out", "a", "--save", "a/b.lwpr", "--log", "a/c.mcap")[0] == 0
    )
    assert {path.name for path in Path("a").iterdir()} == {"b.lwpr", "c.mcap"}


def test_a_script_may_name_its_rig_but_must_open_its_model(files):
    named, loaded = (hil.run_task(rig, 0.1, fast=True) for rig in ("desk_arm", hil.load_rig("desk_arm")))
    assert named.error_rms == loaded.error_rms > 0
    with pytest.raises(TypeError, match=r"hil\.load_model opens a file"):
        hil.Robot("desk_arm", fast=True, model=files["LWPR"])


def test_the_version_is_the_packages(command):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert command("--version") == (0, f"lwpr-hil {project['version']}\n")


def unexplained(group):
    for name, each in group.commands.items():
        yield from (f"{name} {param.name}" for param in each.params if not param.help)
        if hasattr(each, "commands"):
            yield from unexplained(each)


def test_every_option_is_explained(command):
    assert list(unexplained(typer.main.get_command(app))) == []
    assert command("run", "-h") == command("run", "--help")
