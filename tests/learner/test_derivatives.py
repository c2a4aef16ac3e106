"""Derivatives against finite differences."""

import numpy as np
import pytest
from learner import oracle
from learner.problems import KINDS, trained, waves


def differences(function, x, step=1e-6):
    """Central differences, with the axes of x last."""
    steps = step * np.eye(x.size).reshape(-1, *x.shape)
    slopes = np.stack([function(x + each) - function(x - each) for each in steps], axis=-1) / (2 * step)
    return slopes.reshape(slopes.shape[:-1] + x.shape)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("of", "derivative"),
    [("predict", "jacobian"), ("jacobian", "hessian"), ("confidence", "confidence_gradient")],
)
def test_model_derivatives(kind, of, derivative):
    model = trained(**KINDS[kind] | {"input_scale": [0.5, 0.7, 0.4], "step_width": [0, 0.5, 0]})
    before = model.to_bytes()
    for x in 1.5 * waves(20, seed=1)[0]:  # some lie where the inputs are bounded
        expected = differences(getattr(model, of), x)
        np.testing.assert_allclose(getattr(model, derivative)(x), expected, rtol=1e-5, atol=1e-6)
    assert model.to_bytes() == before


@pytest.mark.parametrize("kernel", ["gaussian", "bisquare"])
def test_metric_gradient_is_that_of_the_batch_leave_one_out_cost(kernel):
    """test_against_oracle.py shows that the engines step along these same formulas."""
    x, y = waves(60, 3, 1)
    y, features, penalty = y[:, 0], np.column_stack([np.ones(len(x)), x]), 1e-3
    root = np.array([[0.9, 0.2, -0.1], [0, 0.7, 0.3], [0, 0, 0.8]])

    def weights(root):
        return oracle.activation(kernel, np.sum((x @ root.T) ** 2, axis=1))

    def fit(w):
        return np.linalg.solve(w * features.T @ features, w * features.T @ y)

    def cost(root):
        w = weights(root)
        errors = [y[i] - features[i] @ fit(w * (np.arange(len(x)) != i)) for i in range(len(x))]
        return np.average(np.square(errors), weights=w) + penalty * np.sum((root.T @ root) ** 2) / 3

    w = weights(root)
    gains = features @ np.linalg.inv(w * features.T @ features)
    samples = list(zip(w, features, gains, y - features @ fit(w), strict=True))
    squared, pulls, curvatures = zip(*(oracle.memory_terms(*each) for each in samples), strict=True)
    memory = np.average(squared, weights=w), sum(pulls), sum(curvatures)
    gradient = penalty * oracle.penalty_gradient(root) + sum(
        oracle.sensitivity(*each, *memory) / w.sum() * oracle.weight_gradient(kernel, root, offset)
        for each, offset in zip(samples, x, strict=True)
    )
    np.testing.assert_allclose(gradient, differences(cost, root), rtol=1e-5, atol=1e-9)
