"""The global fit under the fields."""

import numpy as np
import pytest
from learner.problems import nmse, waves

import lwpr_c

SCALE, STEP_WIDTH = np.array([0.5, 2.0, 0.7]), 0.1
PAIRS = [(0, 1), (2, 2)]
ALONE = {"metric": 0, "ridge": 1e12, "extrapolation": np.inf, "forgetting_start": 1, "forgetting_end": 1}


@pytest.mark.parametrize("isa", lwpr_c.instruction_sets())
def test_it_is_the_ridge_regression_on_its_terms(isa, seed):
    x, y = waves(400, seed=seed)
    model = lwpr_c.LWPR(
        3, 2, isa=isa, input_scale=SCALE, step_width=[0, STEP_WIDTH, 0], adaptive=False,
        trend=PAIRS, trend_ridge=3, product_ridge=20, region_radius=np.inf, **ALONE,
    )  # fmt: skip
    model.update(x, y)

    def terms(points):
        scaled = (points - x[0]) / SCALE
        products = [scaled[:, i] * scaled[:, j] for i, j in PAIRS]
        return np.column_stack([np.ones(len(points)), scaled, np.tanh(points[:, 1] / STEP_WIDTH), *products])

    ridges = np.diag([1e-3, 3, 3, 3, 3, 20, 20])
    coefficients = np.linalg.solve(terms(x).T @ terms(x) + ridges, terms(x).T @ (y - y[0]))
    levels = [model.fields(output).levels[0] for output in range(2)]
    np.testing.assert_allclose(model.predict(2 * x), terms(2 * x) @ coefficients + y[0] + levels, atol=1e-7)


def test_products_carry_beyond_the_data_and_fields_learn_the_rest(seed):
    x = waves(6000, seed=seed)[0]

    def function(x):
        return 3 * x[:, 0] * x[:, 1] + 0.3 * np.sin(5 * x[:, 2])

    def errors(**settings):
        model = lwpr_c.LWPR(3, 1, input_scale=0.6, **{"extrapolation": 2} | settings)
        model.update(x[1000:], function(x[1000:]))
        return np.array([nmse(model, new, function(new)) for new in (x[:1000], x[:1000] * [2, 2, 1])])

    both = errors(trend=PAIRS)
    assert both[1] < errors()[1] / 5
    assert both[0] < errors(trend=PAIRS, **ALONE)[0] / 3


def test_a_new_place_is_no_change_and_costs_other_regions_nothing(seed):
    x, y = waves(6000, seed=seed)
    model = lwpr_c.LWPR(3, 2, input_scale=0.6, trend=PAIRS, extrapolation=np.inf)
    model.update(x, y)
    before = nmse(model, x, y)
    model.update(x + 10, 5 * y[::-1])
    assert model.n_regions > 1
    assert model.n_changes == 0
    assert nmse(model, x, y) < 1.01 * before


def test_a_change_seen_in_one_corner_of_a_region_is_learned_for_the_others_too(seed):
    x, y = waves(12_000, seed=seed, noise=0.01)
    loaded, is_near = y + 2 * x[:, :2], x[:, 0] > 0.3
    errors = []
    for trend in (False, True):
        model = lwpr_c.LWPR(3, 2, input_scale=0.6, trend=trend, region_radius=np.inf)
        model.update(x, y)
        model.update(x[is_near], loaded[is_near])
        assert model.n_changes == 1
        errors.append(nmse(model, x[~is_near], loaded[~is_near]))
    assert errors[1] < errors[0] / 3


def test_inputs_of_absurd_size_leave_it_finite_and_able_to_learn(seed):
    x, y = waves(3000, seed=seed)
    model = lwpr_c.LWPR(3, 2, input_scale=0.6, trend=PAIRS)
    model.update(x[:500], y[:500])
    model.update(x[:200] * np.logspace(0, 29, 200)[:, None], y[:200])
    model.update(x, y)
    assert nmse(lwpr_c.from_bytes(model.to_bytes()), x, y) < 0.2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"trend": True, "input_scale": None}, "needs an input_scale"),
        ({"trend": True, "input_scale": [1, 0, 1]}, "needs an input_scale"),
        ({"trend": [(0, 3)]}, "from 0 to 2"),
        ({"trend": [(0, 1), (2,)]}, "pairs of inputs"),
        ({"trend": [0, 1]}, "pairs of inputs"),
        ({"trend": [(0.5, 1)]}, "pairs of inputs"),
        ({"trend": True, "region_radius": 0}, "region_radius must be"),
        ({"trend": "yes"}, "True, False"),
        ({"trend": [(0, 1)] * 3000}, "at most 2048 terms"),
    ],
)
def test_a_bad_trend_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        lwpr_c.LWPR(3, 2, **{"input_scale": 1} | settings)
