"""Creating, replacing, pruning and finding fields."""

import numpy as np
import pytest
from learner.problems import nmse, trained, waves

import lwpr_c


@pytest.mark.parametrize("local", ["rls", "pls"])
def test_a_full_table_learns_a_new_region_and_keeps_the_old(local, seed):
    x, y = waves(6000, 2, 1, seed, noise=0.01)
    model = lwpr_c.LWPR(2, 1, local=local, width=0.12, max_fields=60)
    size = model.nbytes
    model.update(x, y)
    assert model.n_fields == 60
    model.update(x + 5, -y)
    assert (model.n_fields, model.nbytes) == (60, size)
    assert model.n_replaced > 15
    assert nmse(model, x + 5, -y) < 0.02
    assert nmse(model, x, y) < 0.05


def test_no_more_than_max_active_fields_learn():
    model = trained(metric=3, cutoff=1e-9, max_active=5)
    before = model.fields().counts.sum()
    model.update([0, 0, 0], [0, 0])
    assert model.fields().counts.sum() == before + 5


def test_fields_that_overlap_are_pruned(seed):
    """As the scale of a stream grows, its first fields come to lie on top of each other."""
    x, y = waves(3000, seed=seed)
    x[:300] *= 1e-3
    pruned, unpruned = lwpr_c.LWPR(3, 2), lwpr_c.LWPR(3, 2, w_prune=1)
    for model in (pruned, unpruned):
        model.update(x, y)
    assert unpruned.n_pruned == 0 < pruned.n_pruned
    left, made = (np.sum(np.abs(each.fields().centres).max(axis=1) <= 1e-3) for each in (pruned, unpruned))
    assert left < made


@pytest.mark.parametrize(
    "settings",
    [
        {"metric": 40},
        {"metric": 40, "input_scale": 0.5, "max_fields": 50, "kernel": "bisquare"},
        {"metric": 20, "input_scale": 0.5, "learn_metric": "auto", "ridge": 0.1},
        {"metric": 20, "input_scale": 0.5, "local": "pls", "learn_metric": "diagonal", "metric_rate": 5},
        {"metric": 40, "input_scale": 0.5, "local": "pls", "blend": "reference", "cutoff": 0.001},
    ],
)
def test_neighbour_lists_give_the_scans_answers(settings):
    t = np.arange(8000)[:, None] / 100
    x = np.sin(t * [1.0, 1.37, 0.41])
    x[::400] *= -1  # jumps
    y = np.sin(3 * x[:, :2] * x[:, 1:])
    answers = []
    for lists_from in (1, 10**6):
        model = lwpr_c.LWPR(3, 2, lists_from=lists_from, **settings)
        answers.append([])
        for start in range(0, len(x), 20):
            rows = slice(start, start + 20)
            answers[-1].append(np.column_stack([model.predict(x[rows] + 0.02), *model.support(x[rows])]))
            model.update(x[rows], y[rows])
    assert model.n_fields >= 50
    np.testing.assert_allclose(*answers, atol=1e-7)
