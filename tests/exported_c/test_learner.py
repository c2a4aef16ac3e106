"""An exported lwpr_c.LWPR against the engine."""

import ctypes
from pathlib import Path

import numpy as np
import pytest
from exported_c.agreement import as_floats, check_on_board, check_on_host
from learner.problems import KINDS, trained, waves

import lwpr_c
from benchmarks.exported_c.targets import Exported, far_around
from hil_tools.c_export import as_program
from hil_tools.fit_settings import new_model

pytestmark = pytest.mark.slow

SAMPLES = Path(__file__).parents[1] / "samples"
ALL_KINDS = KINDS | {
    "linear": {"metric": 0},
    "steps, unbounded": {
        "input_scale": 0.6,
        "step_width": [0.05, 0, 0.1],
        "trend": True,
        "extrapolation": np.inf,
    },
    "a spanned input in a full metric": {"metric": [[3, 1, 0], [1, 2, 0], [0, 0, 0]]},
}


def near_and_far(x):
    return np.vstack([x[:300], far_around(x, 100)])


@pytest.mark.parametrize("kind", ALL_KINDS)
def test_every_kind_agrees(tmp_path, kind):
    model, (x, y) = trained(**ALL_KINDS[kind]), waves(300, seed=1)
    exported, rows = Exported(model, tmp_path), near_and_far(x)
    # Without bounds the outputs grow with the distance, and so does their rounding.
    check_on_host(exported, rows, None if "unbounded" in kind else y.std(axis=0))

    predict = exported.library("-O0").exported_predict_with_trust
    predict.restype, outputs = ctypes.c_float, np.zeros(2, np.float32)
    trusts = [predict(row.ctypes, outputs.ctypes) for row in rows.astype(np.float32)]
    np.testing.assert_allclose(trusts, model.support(rows).trust, atol=1e-4)


@pytest.mark.parametrize("kind", ["default", "pls, reference", "steps, unbounded"])
def test_on_a_cortex_m4f(tmp_path, kind):
    exported = Exported(trained(**ALL_KINDS[kind]), tmp_path)
    measured = check_on_board(exported, near_and_far(waves(300, seed=1)[0]))
    assert exported.program.operations < 1.6 * measured.operations


@pytest.mark.parametrize(
    "path", sorted(SAMPLES.rglob("*.lwpr")), ids=lambda path: str(path.relative_to(SAMPLES))
)
def test_stored_models_agree(tmp_path, path):
    model = lwpr_c.load(path)
    fields = model.fields()
    metric = fields.metrics.mean(axis=0)
    widths = 1 / np.sqrt((metric if metric.ndim == 1 else metric.diagonal()).clip(0.01))
    x = np.random.default_rng(0).normal(np.resize(fields.centres, (300, model.n_inputs)), 0.2 * widths)
    check_on_host(Exported(model, tmp_path), near_and_far(x), model.predict(x).std(axis=0))


@pytest.mark.parametrize("name", ["cross_diagonal.xml", "full_metric_bisquare.bin", "sarcos_two_joints.bin"])
def test_the_reference_librarys_models_give_its_own_answers(tmp_path, shared, name):
    path = shared / "reference-models" / name
    answers = np.load(path.with_suffix(".expected.npz"))
    outputs = Exported(lwpr_c.load(path), tmp_path).on_host(answers["x"], "-O0")
    assert np.all(np.abs(outputs - answers["y"]) < 1e-3 * answers["y"].std(axis=0))


def test_a_real_arms_model_agrees(tmp_path, shared):
    with np.load(shared / "data" / "wam.npz") as file:
        x, y = file["X"][:3000].astype(float), file["Y"][:3000].astype(float)
    model = new_model(x, y, {})
    model.update(x, y)
    check_on_host(Exported(model, tmp_path), near_and_far(x[::10]), y.std(axis=0))


@pytest.mark.parametrize(
    "settings", [{}, {"local": "pls", "input_scale": [1, 1e-15, 1e15, 1], "trend": True}]
)
def test_offsets_and_units_cost_no_digits(tmp_path, settings):
    x, y = waves(1500)
    x = np.column_stack([x * [1, 1e-15, 1e15] + [1.7e9, 0, 0], np.full(len(x), 5e4)])
    y = y * [1, 1e-12] + [-3e6, 0]
    model = lwpr_c.LWPR(4, 2, **settings)
    model.update(x, y)
    exported = Exported(model, tmp_path)
    assert exported.program.needs_doubles
    check_on_host(exported, near_and_far(x), y.std(axis=0))
    check_on_board(exported, near_and_far(x), y.std(axis=0))


def test_inputs_that_are_floats_may_lie_far_from_zero(tmp_path):
    x, y = waves(1500)
    x = as_floats(np.add(x, [1e5, -3e4, 400]))
    model = lwpr_c.LWPR(3, 2)
    model.update(x, y)
    exported = Exported(model, tmp_path)
    exported.program.parts.remove("doubles.c")  # So that the floats' function is called.
    exported.dtype = np.float32
    check_on_host(exported, x[:300])


@pytest.mark.parametrize("n_rows", [0, 1])
def test_a_model_that_has_hardly_learned(tmp_path, n_rows):
    check_on_host(Exported(trained(n_rows, input_scale=1, trend=True), tmp_path), waves(20)[0], 1.0)


def test_extreme_inputs_give_what_python_does_and_bad_ones_nan(tmp_path):
    exported = Exported(trained(**KINDS["trend"]), tmp_path)
    check_on_host(exported, np.array([[1e29, -1e29, 0], [1e20, 0, 0], [0, 0, -1e12], [1e-40, 0, 0]]), 1.0)
    assert np.isnan(exported.on_host(np.diag([np.nan, np.inf, -1e31]), "-O0")).all()


@pytest.mark.parametrize(
    ("local", "field_bytes"), [("rls", 4 * (2 * 3 + 2 * 4 + 3)), ("pls", 4 * 2 * (3 * 3 + 4))]
)
def test_a_field_takes_the_flash_that_the_manual_says(local, field_bytes):
    settings = {"local": local, "metric": 6, "learn_metric": "diagonal", "w_prune": 1}
    small, large = (as_program(trained(max_fields=count, **settings)) for count in (10, 20))
    assert large.flash_bytes - small.flash_bytes == 10 * field_bytes
    assert small.flash_bytes < 10 * field_bytes + 8 * 1024
