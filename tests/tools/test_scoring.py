import numpy as np
import pytest

from hil_tools.scoring import LinearRLS, Standardised, linear_baseline, score


class LastOutput:
    """Predicts the last output that it learned, so that its errors are known in closed form."""

    last = 0.0

    def predict(self, inputs):
        return np.full((len(inputs), 1), self.last)

    def update(self, inputs, outputs):
        self.last = outputs[-1, 0]


def test_each_block_is_predicted_before_it_is_learned():
    ramp = np.arange(100.0)[:, None]
    heard = []
    result = score(LastOutput(), ramp, ramp, 10, heard.append)
    assert result.stream == pytest.approx(np.mean(np.arange(1, 11) ** 2) / ramp.var())
    assert result.frozen == pytest.approx(np.mean(np.arange(1, 21) ** 2) / ramp.var())
    assert heard == [10] * 10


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


def test_plain_rls_on_sarcos_has_its_known_errors(shared):
    recording = np.load(shared / "data" / "sarcos_slow.npz")
    inputs, outputs = recording["X"], recording["Y"]
    result = score(Standardised(LinearRLS(21, 7), inputs, outputs), inputs, outputs, 9)
    assert (result.stream, result.frozen) == pytest.approx((0.130, 0.186), abs=0.001)


def test_too_few_blocks_are_refused():
    with pytest.raises(ValueError, match="5 blocks"):
        score(LastOutput(), np.ones((20, 1)), np.ones((20, 1)), 10)
