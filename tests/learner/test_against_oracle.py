"""Every engine against plain NumPy."""

import numpy as np
import pytest
from learner import oracle
from learner.problems import KINDS, trained, waves

import lwpr_c

pytestmark = pytest.mark.parametrize("isa", lwpr_c.instruction_sets())

PLAIN = {"input_scale": 1, "adaptive": False, "w_prune": 1, "extrapolation": np.inf}
FORGETFUL = {"forgetting_start": 0.98, "forgetting_end": 0.999, "forgetting_anneal": 0.99}
TILTED = [[3, 1, 0], [1, 2, 0.5], [0, 0.5, 1]]


def followed(model, x, y):
    twin = oracle.Learner(model.settings)
    for sample in zip(x, y, strict=True):
        twin.update(*sample)
    return twin


@pytest.mark.parametrize(
    ("n_inputs", "settings"),
    [
        (1, {"metric": 20}),
        (3, {"metric": 4, "max_projections": 1, "kernel": "bisquare"}),
        (3, {"metric": TILTED, "max_active": 3, "cutoff": 0.001}),
        (11, {"metric": 0.3} | FORGETFUL),
        (3, {"metric": [2, 1, 0], "learn_metric": "diagonal", "penalty": 1e-3}),
        (9, {"metric": 0.3, "learn_metric": "diagonal", "max_projections": 9, "add_threshold": 1}),
        (3, {"metric": 1, "learn_metric": "diagonal", "kernel": "bisquare", "meta_rate": 0.05}),
        (3, {"metric": TILTED, "learn_metric": "full", "penalty": 1e-3, "meta_rate": 0.05}),
    ],
)
def test_projections_and_metric_learning(isa, n_inputs, settings):
    x, y = waves(400, n_inputs, 1)
    model = lwpr_c.LWPR(n_inputs, 1, isa=isa, local="pls", **PLAIN, **settings)
    model.update(x, y)
    expected = followed(model, x, y[:, 0]).fields
    fields = model.fields()

    np.testing.assert_array_equal(fields.centres, [each.centre for each in expected])
    np.testing.assert_array_equal(fields.counts, [len(each.rows) for each in expected])
    np.testing.assert_array_equal(fields.n_projections, [len(each.projections) for each in expected])
    metrics = np.array([each.root.T @ each.root for each in expected])
    if fields.metrics.ndim == 2:
        metrics = np.diagonal(metrics, axis1=1, axis2=2)
    np.testing.assert_allclose(fields.metrics, metrics, atol=1e-7)
    assert (np.ptp(metrics, axis=0).max() > 0.01) == ("learn_metric" in settings)
    planes = fields.levels + np.vecdot(fields.slopes, x[0] - fields.centres)
    np.testing.assert_allclose(planes, [each.plane(x[0]) for each in expected], atol=1e-7)


@pytest.mark.parametrize(
    ("n_inputs", "n_outputs", "settings"),
    [
        (1, 1, {"metric": 20}),
        (3, 9, {"metric": TILTED, "kernel": "bisquare", "max_active": 2}),
        (21, 7, {"metric": 0.2} | FORGETFUL),
    ],
)
def test_least_squares_equal_the_batch_fit(isa, n_inputs, n_outputs, settings):
    x, y = waves(200, n_inputs, n_outputs)
    model = lwpr_c.LWPR(n_inputs, n_outputs, isa=isa, ridge=0.3, **PLAIN, **settings)
    model.update(x, y)
    stored = model._arena.fields(0)
    assert np.mean(stored["unsolved"] == 0) > 0.2
    for k, each in enumerate(followed(model, x, y).fields):
        mean_x, mean_y, slopes = oracle.ridge_fit(x[each.rows], y[each.rows], each.row_weights, 0.3)
        np.testing.assert_allclose(stored["mean_x"][k], mean_x, atol=1e-10)
        np.testing.assert_allclose(stored["mean_y"][k], mean_y, atol=1e-10)
        if stored["unsolved"][k] == 0:
            np.testing.assert_allclose(stored["slope"][k], slopes.T, atol=1e-8)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if "reference" not in kind and "trend" not in kind])
def test_blend(isa, kind):
    model = trained(isa=isa, extrapolation=np.inf, **KINDS[kind])
    x = 1.5 * waves(30, seed=1)[0]
    lines, shares = np.zeros((len(x), 2)), np.zeros(2)
    if "ridge" not in KINDS[kind]:
        state = model._arena.arrays
        lines = state["line_mean_y"] + (x - state["line_mean_x"]) @ state["line_slope"].T
        shares = state["line_share"]
    expected = [
        [oracle.blend(model.fields(output), each, line[output], shares[output]) for output in range(2)]
        for each, line in zip(x, lines, strict=True)
    ]
    np.testing.assert_allclose(model.predict(x), expected, atol=1e-10)


@pytest.mark.parametrize("kind", KINDS)
def test_engines_learn_alike(isa, kind):
    x = waves(50, seed=1)[0]
    ours, baseline = (trained(600, isa=each, **KINDS[kind]) for each in (isa, "baseline"))
    np.testing.assert_allclose(ours.predict(x), baseline.predict(x), atol=1e-6)
    np.testing.assert_allclose(ours.confidence(x), baseline.confidence(x), rtol=1e-5)
