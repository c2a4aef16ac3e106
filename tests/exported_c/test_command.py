"""hil export --format c: its files, its names and its refusals."""

import ctypes
import subprocess
from pathlib import Path

import numpy as np
import pytest
from learner.problems import trained, waves

import hil
import lwpr_c
from benchmarks.exported_c.targets import STRICT
from hil_tools.c_export import c_name

HOSTILE = ['*/ #error "code" /*', "a\\\n#error code\n", "??/", '"; int x = 1; "', "膝\0 é%s", "NAME_", "/*"]


def compiled(folder, name):
    subprocess.run(
        ["gcc", *STRICT, "-I.", "-shared", "-fPIC", f"{name}.c", "-lm", "-o", "a.so"], cwd=folder, check=True
    )
    return ctypes.CDLL(str(Path(folder, "a.so").resolve()))


def test_it_writes_two_files_and_replaces_them_only_when_forced(command):
    (model := trained(200, label=" ".join(HOSTILE))).save("my model.v2.lwpr")
    arguments = "export", "my model.v2.lwpr", "--format", "c", "--out", "new/folder"
    status, result = command(*arguments, "--json")
    assert (status, result["files"]) == (0, ["new/folder/my_model_v2.h", "new/folder/my_model_v2.c"])
    assert not result["needs_doubles"]
    inputs, outputs = np.array([0.1, 0.2, 0.3], np.float32), np.zeros(2, np.float32)
    compiled("new/folder", "my_model_v2").my_model_v2_predict(inputs.ctypes, outputs.ctypes)
    np.testing.assert_allclose(outputs, model.predict(inputs), atol=1e-4)

    Path("new/folder/my_model_v2.h").unlink()
    Path("new/folder/my_model_v2.c").write_text("mine")
    status, text = command(*arguments)
    assert (status, "--force" in text) == (2, True)
    assert Path("new/folder/my_model_v2.c").read_text() == "mine"
    assert not Path("new/folder/my_model_v2.h").exists()
    status, text = command(*arguments, "--force")
    assert (status, f"{result['operations']:,} operations" in text) == (0, True)


def test_a_runs_folder_stands_for_its_model(command):
    Path("run").mkdir()
    trained(20).save("run/model.lwpr")
    assert command("export", "run", "--format", "c", "--json")[1]["files"] == ["model.h", "model.c"]


def test_joints_names_stay_text(command):
    hil.Dynamics(joints=HOSTILE).save("math.dynamics")
    assert command("export", "math.dynamics", "--format", "c")[0] == 0
    names = (ctypes.c_char_p * len(HOSTILE)).in_dll(compiled(".", "model_math"), "model_math_joint_names")
    assert [name.decode() for name in names] == [name.partition("\0")[0] for name in HOSTILE]


@pytest.mark.parametrize(
    ("stem", "name"),
    [
        ("arm", "arm"),
        ("2-dof", "model_2_dof"),
        ("__Bräu;x()", "Brau_x"),
        ("膝", "model"),
        ("Float", "model_Float"),
    ],
)
def test_any_file_name_makes_an_identifier(stem, name):
    assert c_name(stem) == name


def test_it_says_when_floats_are_too_coarse(command):
    model, (x, y) = lwpr_c.LWPR(3, 2), waves(200)
    model.update(x, y + 1e5)
    model.save("pressure.lwpr")
    assert "Call pressure_predict_double" in command("export", "pressure.lwpr", "--format", "c")[1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.lwpr"], "No such file"),
        (["notes.txt"], "not a model file"),
        (["cut.lwpr"], "damaged or cut short"),
        (["huge.lwpr"], "too large for single precision"),
        (["apart.lwpr"], "along input 0, its fields are too narrow"),
        (["good.lwpr", "--out", "good.c"], "must be a folder"),
        (["good.lwpr", "--out", "notes.txt"], "must be a folder"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(command, arguments, cause):
    Path("notes.txt").write_text("notes")
    trained(20).save("good.lwpr")
    Path("cut.lwpr").write_bytes(trained(20).to_bytes()[:-9])
    x, y = waves(600, 1, 1)
    for name, scale, inputs in (
        ("huge", 1e-30, 1e20 * x),
        ("apart", 0.5, x + 1e6 * (np.arange(600) % 2)[:, None]),
    ):
        model = lwpr_c.LWPR(1, 1, input_scale=scale)
        model.update(inputs, y)
        model.save(f"{name}.lwpr")
    before = set(Path().iterdir())
    status, text = command("export", *arguments, "--format", "c")
    assert (status, cause in text, set(Path().iterdir())) == (2, True, before), text


def test_a_model_without_a_format_is_told_of_c(command):
    trained(20).save("good.lwpr")
    status, text = command("export", "good.lwpr")
    assert (status, "--format c" in text) == (2, True)
