"""What the learner is compared with."""

import numpy as np
from numpy.typing import ArrayLike

from hil_tools.scoring import Floats, Learner, Score, score, spread

# The grid spans from hardly any ridge to much, and from no forgetting to a memory of 100 rows, so that the baseline
# is not handicapped. The ridges are a column, against the row below.
LINEAR_RIDGES = ((0.01,), (1.0,), (30.0,), (1000.0,))
LINEAR_FORGETTING = (1.0, 0.9997, 0.997, 0.99)


class Standardised:
    """Gives a learner inputs and outputs of zero mean and unit variance over a whole recording."""

    def __init__(self, learner: Learner, inputs: Floats, outputs: Floats) -> None:
        self.learner = learner
        self._input_mean, self._input_spread = inputs.mean(axis=0), spread(inputs)
        self._output_mean, self._output_spread = outputs.mean(axis=0), spread(outputs)

    def predict(self, inputs: Floats) -> Floats:
        scaled = self.learner.predict((inputs - self._input_mean) / self._input_spread)
        return np.asarray(scaled * self._output_spread + self._output_mean)

    def update(self, inputs: Floats, outputs: Floats) -> None:
        self.learner.update(
            (inputs - self._input_mean) / self._input_spread,
            (outputs - self._output_mean) / self._output_spread,
        )


class LinearRLS:
    """Recursive least squares with an offset, solved once per block from running sums.

    Unlike the covariance form, it cannot wind up: the ridge is never forgotten. Arrays of ridges and
    forgetting factors broadcast to a grid of models, whose axes come first in the predictions.
    """

    def __init__(
        self, n_inputs: int, n_outputs: int, ridge: ArrayLike = 1.0, forgetting: ArrayLike = 1.0
    ) -> None:
        self._forgetting = np.asarray(forgetting)[..., None, None]
        self._penalty = np.multiply.outer(ridge, np.eye(n_inputs + 1))
        self._sums = np.zeros((n_inputs + 1, n_inputs + 1 + n_outputs))  # The Gram matrix, then the moments.
        self._weights = np.zeros((n_inputs + 1, n_outputs))

    def predict(self, inputs: Floats) -> Floats:
        return np.asarray(inputs @ self._weights[..., :-1, :] + self._weights[..., -1:, :])

    def update(self, inputs: Floats, outputs: Floats) -> None:
        n_rows, n_features = len(inputs), inputs.shape[1] + 1
        samples = np.hstack([inputs, np.ones((n_rows, 1)), outputs])
        aged = samples[:, :n_features].T * self._forgetting ** np.arange(n_rows - 1, -1, -1)
        self._sums = self._forgetting**n_rows * self._sums + aged @ samples
        gram, moments = self._sums[..., :n_features], self._sums[..., n_features:]
        self._weights = np.asarray(np.linalg.solve(gram + self._penalty, moments), np.float64)


def best_of(scores: list[Score]) -> Score:
    """The best stream and the best frozen errors of a grid, each chosen with the answers in view."""
    by_stream = min(scores, key=lambda each: each.stream)
    by_frozen = min(scores, key=lambda each: each.frozen)
    return Score(
        stream_per_output=by_stream.stream_per_output,
        frozen_per_output=by_frozen.frozen_per_output,
        predict_us=by_stream.predict_us,
        update_us=by_stream.update_us,
    )


def linear_baseline(inputs: Floats, outputs: Floats, block_rows: int) -> Score:
    """Linear RLS at its best over a grid of ridges and forgetting factors."""
    grid = LinearRLS(inputs.shape[1], outputs.shape[1], LINEAR_RIDGES, LINEAR_FORGETTING)
    scaled_inputs = (inputs - inputs.mean(axis=0)) / spread(inputs)
    found = score(grid, scaled_inputs, outputs - outputs.mean(axis=0), block_rows)
    streams, frozens = (np.concatenate(each) for each in (found.stream_per_output, found.frozen_per_output))
    times_us = found.predict_us / len(streams), found.update_us / len(streams)
    return best_of([Score(*errors, *times_us) for errors in zip(streams, frozens, strict=True)])
