"""The default settings, with every stage at work, against plain NumPy."""

import numpy as np
import pytest
from learner import default_oracle
from learner.problems import waves

import lwpr_c


def eventful_path(seed):
    """A repeated motion with glitches, a rest, an excursion, and then a load."""
    rng = np.random.default_rng(seed)
    time = np.concatenate([np.arange(300), np.full(600, 300), np.arange(300, 2500)])[:, None]
    x = np.sin(time * [0.3, 0.6, 0.11] + rng.uniform(0, 6, 3)) + 0.01 * rng.normal(size=(len(time), 3))
    x[1100:1600, 0] += 1.5
    y = np.column_stack([np.sin(2 * x[:, 0]) * x[:, 1], x @ [1, -2, 0.5]]) + 0.02 * rng.normal(
        size=(len(x), 2)
    )
    y[2800:] += 2
    x[3, 1] = y[40, 0] = x[500, 2] = 32767
    return x, y


@pytest.fixture(scope="module", params=["path", "self-scaled path", "scattered"])
def followed(request, seed):
    x, y = eventful_path(seed) if "path" in request.param else waves(600, 5, 2, seed)
    settings = lwpr_c.LWPR(x.shape[1], 2, input_scale=None if "self" in request.param else 0.7).settings
    twin = default_oracle.Learner(settings)
    for sample in zip(x, y, strict=True):
        twin.update(*sample)
    if "path" in request.param:
        assert twin.n_skipped == 3
        assert twin.detector.n_changes
        assert twin.stream.rows.weight < len(x) - 20
        assert np.ptp(twin.relevance.factors) > 0.2
    return twin, x, y


@pytest.fixture(params=lwpr_c.instruction_sets())
def model(request, followed):
    twin, x, y = followed
    model = lwpr_c.LWPR(**twin.settings, isa=request.param)
    model.update(x, y)
    return model


def test_each_stage_ends_in_the_oracles_state(model, followed):
    twin, fields = followed[0], followed[0].fields
    expected = {
        "stream.n_skipped": twin.n_skipped,
        "stream.weight": twin.stream.rows.weight,
        "stream.path_length": twin.stream.lags,
        "inverse_scale": twin.inverse_scale,
        "line_slope": twin.line.slopes,
        "prior_slope": twin.line.prior,
        "line_share": twin.share.shares,
        "mix": twin.mix.shares,
        "relevance": twin.relevance.factors,
        "detector.n_changes": twin.detector.n_changes,
        "detector.rise": twin.detector.rise,
        "centre": [each.centre for each in fields],
        "weight": [each.rows.weight for each in fields],
        "metric": [each.metric for each in fields],
        "slope": [each.slopes for each in fields],
    }
    state = model._arena.arrays | model._arena.fields(0)
    for name, value in expected.items():
        np.testing.assert_allclose(state[name], value, rtol=1e-5, atol=1e-6, err_msg=name)


def test_predictions_near_and_far_are_the_oracles(model, followed):
    twin, x, _ = followed
    queries = x[-20:] * np.linspace(0.5, 3, 20)[:, None]
    np.testing.assert_allclose(model.predict(queries), [twin.predict(each) for each in queries], atol=1e-5)
