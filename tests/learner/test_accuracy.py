"""What the learner achieves on known functions and real robots."""

import numpy as np
import pytest
from learner.problems import cross, nmse, noisy_cross, waves

import lwpr_c
from hil_tools.scoring import score

GRID = np.stack(np.meshgrid(*[np.linspace(-1, 1, 41)] * 2), axis=-1).reshape(-1, 2)
LEARNED = {"input_scale": 1, "metric": 30, "learn_metric": "diagonal"}


@pytest.mark.parametrize(
    ("settings", "limit"),
    [
        ({}, 0.02),
        (LEARNED, 0.017),
        (LEARNED | {"local": "pls"}, 0.015),
        (LEARNED | {"local": "pls", "max_projections": 1}, 0.02),
        (LEARNED | {"local": "pls", "learn_metric": "full"}, 0.02),
        (LEARNED | {"local": "pls", "kernel": "bisquare"}, 0.02),
    ],
)
def test_cross_function_and_its_intervals(settings, limit, seed):
    model = lwpr_c.LWPR(2, 1, **settings)
    model.update(*noisy_cross(50_000, seed))
    assert nmse(model, GRID, cross(GRID)) < limit
    x, y = noisy_cross(5000, (1, seed))
    assert 0.90 < np.mean(np.abs(model.predict(x) - y) < 1.96 * model.confidence(x)) < 0.98


def test_meta_learning_makes_up_for_a_low_rate(seed):
    errors = []
    for meta_rate in (0, 0.2):
        model = lwpr_c.LWPR(2, 1, local="pls", metric_rate=0.05, meta_rate=meta_rate, **LEARNED)
        model.update(*noisy_cross(50_000, seed))
        errors.append(nmse(model, GRID, cross(GRID)))
    assert errors[1] < 0.7 * errors[0]


# The correlation starts at 0. Over seeds 0 to 19 it ends between 0.34 and 0.98 with rls. With pls it ends
# between 0.26 and 0.60, and under 0.3 on two seeds.
@pytest.mark.parametrize(("local", "least_correlation"), [("rls", 0.3), ("pls", 0.2)])
def test_a_full_metric_turns_to_face_a_ridge_and_keeps_its_zeros(local, least_correlation, seed):
    x, noise = waves(20_000, 3, 1, seed)[0], np.random.default_rng((1, seed)).normal(size=20_000)
    model = lwpr_c.LWPR(3, 1, local=local, input_scale=1, metric=[8, 8, 0], learn_metric="full")
    model.update(x, np.sin(3 * (x[:, 0] + x[:, 1])) + 0.3 * x[:, 2] + 0.05 * noise)
    metrics = model.fields().metrics
    assert np.median(metrics[:, 0, 1] / np.sqrt(metrics[:, 0, 0] * metrics[:, 1, 1])) > least_correlation
    assert not metrics[:, 2].any()
    assert not metrics[:, :, 2].any()


def test_projections_cope_with_many_redundant_inputs(seed):
    latent, y = waves(6000, 2, 1, seed)
    x = latent @ np.random.default_rng((1, seed)).normal(size=(2, 150))
    model = lwpr_c.LWPR(150, 1)
    model.update(x[:5000], y[:5000])
    assert nmse(model, x[5000:], y[5000:]) < 0.03


def test_fields_become_narrow_along_the_input_that_bends(seed):
    x = waves(20_000, 6, 1, seed)[0]
    y = np.sin(4 * x[:, 2]) + x.sum(axis=1)
    errors = []
    for learn_metric in ("narrow", "auto"):
        model = lwpr_c.LWPR(6, 1, learn_metric=learn_metric)
        model.update(x[1000:], y[1000:])
        errors.append(nmse(model, x[:1000], y[:1000]))
    metric = model.fields().metrics[0]
    # Over seeds 0 to 19, its ratio to the next largest is 5.0 to 8.8 on all but one, where it is 3.05.
    # Its ratio to the median is 4.3 to 9.8.
    assert metric[2] > 2.5 * np.delete(metric, 2).max()
    assert metric[2] > 4 * np.median(metric)
    assert errors[1] < errors[0] / 2


def test_a_step_width_captures_dry_friction(seed):
    x, y = waves(3000, 3, 1, seed, noise=0.01)
    y = y + 0.5 * np.tanh(x[:, :1] / 0.03)
    errors = []
    for step_width in (0, [0.03, 0, 0]):
        model = lwpr_c.LWPR(3, 1, input_scale=0.6, step_width=step_width)
        model.update(x[:2000], y[:2000])
        errors.append(nmse(model, x[2000:], y[2000:]))
    assert errors[1] < errors[0] / 3


def test_a_zero_metric_gives_global_least_squares(seed):
    x, y = waves(90, seed=seed)
    model = lwpr_c.LWPR(
        3, 2, metric=0, ridge=1e-9, extrapolation=np.inf, forgetting_start=1, forgetting_end=1
    )
    model.update(x, y)
    line = np.linalg.lstsq(np.column_stack([x, np.ones(len(x))]), y)[0]
    assert model.n_fields == 1
    np.testing.assert_allclose(model.predict(10 * x), 10 * x @ line[:3] + line[3], atol=1e-7)


@pytest.mark.parametrize("local", ["rls", "pls"])
def test_units_offsets_and_constant_columns_do_not_matter(local, seed):
    x, y = waves(2000, seed=seed)
    x = np.column_stack([x, np.zeros(len(x))])
    moved = x * [1e-9, 1e6, -3, 1] + [1e-6, -1e9, 1e4, 0.1]
    plain, other = lwpr_c.LWPR(4, 2, local=local), lwpr_c.LWPR(4, 2, local=local)
    plain.update(x, y)
    other.update(moved, y * [1e-6, 1e8] + [1e-3, 0])
    assert nmse(plain, x, y) < 0.05
    np.testing.assert_allclose((other.predict(moved) - [1e-3, 0]) / [1e-6, 1e8], plain.predict(x), atol=1e-4)


@pytest.mark.parametrize(
    ("name", "limit"),
    [("sarcos_slow", 0.04), ("sarcos_fast", 0.04), ("wam", 0.26), ("baxter", 0.32), ("ur10", 0.72)],
)
def test_real_robots_with_and_without_a_scale(shared, name, limit):
    recording = np.load(shared / "data" / f"{name}.npz")
    x, y = (recording[key].astype(float) for key in "XY")
    scaled, unscaled = (
        score(lwpr_c.LWPR(x.shape[1], y.shape[1], input_scale=scale), x, y, int(recording["rate_hz"])).stream
        for scale in (x.std(axis=0), None)
    )
    assert limit / 2 < scaled < limit
    assert unscaled < 1.2 * scaled
