import numpy as np
import pytest

from hil_tools.baselines import LINEAR_FORGETTING, LINEAR_RIDGES, LinearRLS, Standardised, linear_baseline
from hil_tools.scoring import score


class LastOutput:
    """Predicts the last output that it learned, so that its errors are known in closed form."""

    last = 0.0

    def predict(self, inputs):
        return np.full((len(inputs), 1), self.last)

    def update(self, inputs, outputs):
        self.last = outputs[-1, 0]


def test_each_block_is_predicted_before_it_is_learned(monkeypatch):
    monkeypatch.setattr("hil_tools.scoring.FROZEN_ROWS_AT_ONCE", 7)
    ramp = np.arange(100.0)[:, None]
    heard = []
    result = score(LastOutput(), ramp, ramp, 10, heard.append)
    assert result.stream == pytest.approx(np.mean(np.arange(1, 11) ** 2) / ramp.var())
    assert result.frozen == pytest.approx(np.mean(np.arange(1, 21) ** 2) / ramp.var())
    assert heard == [10] * 10
    errors = np.tile(np.arange(1, 8), 15)[20:100]  # The first fifth ends inside a block.
    assert score(LastOutput(), ramp, ramp, 7).stream == pytest.approx(np.mean(errors**2) / ramp.var())


def test_a_constant_output_is_left_out_and_a_blown_up_learner_is_not():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(200, 2))
    outputs = np.column_stack([inputs[:, 0], np.full(200, 0.1)])
    result = linear_baseline(inputs, outputs, 10)
    assert np.isnan(result.stream_per_output[1])
    assert result.stream < 1e-6

    broken = LastOutput()
    broken.update = lambda inputs, outputs: setattr(broken, "last", np.nan)
    assert score(broken, inputs, outputs[:, :1], 10).stream == np.inf


def test_linear_rls_equals_weighted_ridge_regression():
    rng = np.random.default_rng(1)
    inputs, outputs = rng.normal(size=(60, 3)), rng.normal(size=(60, 2))
    learner = LinearRLS(3, 2, ridge=2.0, forgetting=0.95)
    for block in np.array_split(np.arange(60), 7):
        learner.update(inputs[block], outputs[block])
    root_weights = 0.95 ** (np.arange(59, -1, -1)[:, None] / 2)
    features = np.column_stack([inputs, np.ones(60)])
    weights = np.linalg.lstsq(
        np.vstack([root_weights * features, np.sqrt(2) * np.eye(4)]),
        np.vstack([root_weights * outputs, np.zeros((4, 2))]),
    )[0]
    np.testing.assert_allclose(learner.predict(inputs), features @ weights, atol=1e-12)


def test_the_baseline_is_the_best_of_its_models_scored_one_by_one():
    rng = np.random.default_rng(2)
    inputs = rng.normal(3, 2, size=(503, 3))
    outputs = inputs[:, :2] * np.linspace(1, 2, 503)[:, None] + rng.normal(size=(503, 2))
    scores = [
        score(Standardised(LinearRLS(3, 2, ridge, forgetting), inputs, outputs), inputs, outputs, 7)
        for [ridge] in LINEAR_RIDGES
        for forgetting in LINEAR_FORGETTING
    ]
    best = linear_baseline(inputs, outputs, 7)
    assert best.stream == pytest.approx(min(each.stream for each in scores))
    assert best.frozen == pytest.approx(min(each.frozen for each in scores))


def test_plain_rls_on_sarcos_has_its_known_errors(shared):
    recording = np.load(shared / "data" / "sarcos_slow.npz")
    inputs, outputs = recording["X"], recording["Y"]
    result = score(Standardised(LinearRLS(21, 7), inputs, outputs), inputs, outputs, 9)
    assert (result.stream, result.frozen) == pytest.approx((0.130, 0.186), abs=0.001)


def test_too_few_blocks_are_refused():
    with pytest.raises(ValueError, match="5 blocks"):
        score(LastOutput(), np.ones((20, 1)), np.ones((20, 1)), 10)
