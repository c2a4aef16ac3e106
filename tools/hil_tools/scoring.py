"""Scores an online learner on a recording the way that a robot would use it: predict first, learn after.

Rows of a recording are close to their neighbours, so a random split leaks the answers. Here the
rows go by once, in order, in blocks: each block is predicted and then learned.

- The *stream* error is that of those predictions, after the first fifth of the rows.
- The *frozen* error is that of the model as it stood at the last block boundary within 80 % of the
  rows, on all the rows after it.

Both are nMSE: an output's mean squared error over its variance in the whole recording.
"""

import itertools
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

MIN_BLOCKS = 5
LINEAR_RIDGES = (0.01, 1.0, 30.0, 1000.0)
LINEAR_FORGETTING = (1.0, 0.9997, 0.997, 0.99)


class Learner(Protocol):
    """Anything that predicts and learns rows of samples."""

    def predict(self, inputs: Floats, /) -> Floats: ...

    def update(self, inputs: Floats, outputs: Floats, /) -> object: ...


@dataclass(frozen=True)
class Score:
    """Errors per output. An output that never changes has no nMSE: it is NaN, and left out of the means."""

    stream_per_output: Floats
    frozen_per_output: Floats
    predict_us: float  # processor time per row
    update_us: float

    @property
    def stream(self) -> float:
        return float(np.nanmean(self.stream_per_output))

    @property
    def frozen(self) -> float:
        return float(np.nanmean(self.frozen_per_output))


def spread(columns: Floats) -> Floats:
    """Each column's standard deviation, or 1 where it is constant, so that it can be divided by."""
    return np.where(np.ptp(columns, axis=0) > 0, columns.std(axis=0), 1.0)


def score(
    learner: Learner,
    inputs: Floats,
    outputs: Floats,
    block_rows: int,
    on_rows: Callable[[int], object] | None = None,
) -> Score:
    """Teach `learner` the whole recording and return its errors. `on_rows` hears of each block's size."""
    n_rows = len(inputs)
    if not 1 <= block_rows <= n_rows // MIN_BLOCKS:
        raise ValueError(
            f"scoring needs {MIN_BLOCKS} blocks or more: there are {n_rows} rows, in blocks of {block_rows}"
        )
    varies = np.ptp(outputs, axis=0) > 0
    if not varies.any():
        raise ValueError("every output is constant, so there is nothing to learn")
    first_scored = n_rows // 5
    first_frozen = n_rows * 4 // 5 // block_rows * block_rows

    predictions = np.empty(outputs.shape)
    predict_s = update_s = 0.0
    for start in range(0, n_rows, block_rows):
        if start == first_frozen:
            frozen_mse = np.mean((learner.predict(inputs[start:]) - outputs[start:]) ** 2, axis=0)
        block = slice(start, min(start + block_rows, n_rows))
        began_s = time.thread_time()
        predictions[block] = learner.predict(inputs[block])
        predicted_s = time.thread_time()
        learner.update(inputs[block], outputs[block])
        update_s += time.thread_time() - predicted_s
        predict_s += predicted_s - began_s
        if on_rows:
            on_rows(block.stop - start)

    stream_mse = np.mean((predictions[first_scored:] - outputs[first_scored:]) ** 2, axis=0)
    variance = np.where(varies, outputs.var(axis=0), np.nan)
    return Score(
        stream_per_output=_normalise(stream_mse, variance),
        frozen_per_output=_normalise(frozen_mse, variance),
        predict_us=1e6 * predict_s / n_rows,
        update_us=1e6 * update_s / n_rows,
    )


def _normalise(mse: Floats, variance: Floats) -> Floats:
    # A learner that blew up must rank last, not vanish from the mean as a constant output does.
    return np.where(np.isnan(mse), np.inf, mse) / variance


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

    Unlike the covariance form, it cannot wind up: the ridge is never forgotten.
    """

    def __init__(self, n_inputs: int, n_outputs: int, ridge: float = 1.0, forgetting: float = 1.0) -> None:
        self._forgetting = forgetting
        self._penalty = ridge * np.eye(n_inputs + 1)
        self._gram = np.zeros((n_inputs + 1, n_inputs + 1))
        self._moments = np.zeros((n_inputs + 1, n_outputs))
        self._weights = np.zeros((n_inputs + 1, n_outputs))

    def predict(self, inputs: Floats) -> Floats:
        return np.asarray(inputs @ self._weights[:-1] + self._weights[-1])

    def update(self, inputs: Floats, outputs: Floats) -> None:
        n_rows = len(inputs)
        features = np.column_stack([inputs, np.ones(n_rows)])
        aged = features.T * self._forgetting ** np.arange(n_rows - 1, -1, -1)
        self._gram = self._forgetting**n_rows * self._gram + aged @ features
        self._moments = self._forgetting**n_rows * self._moments + aged @ outputs
        self._weights = np.linalg.solve(self._gram + self._penalty, self._moments).astype(np.float64)


def best_of(scores: list[Score]) -> Score:
    """The best stream and the best frozen errors of a grid, each chosen with the answers in view."""
    by_stream = min(scores, key=lambda each: each.stream)
    by_frozen = min(scores, key=lambda each: each.frozen)
    return Score(
        by_stream.stream_per_output, by_frozen.frozen_per_output, by_stream.predict_us, by_stream.update_us
    )


def linear_baseline(inputs: Floats, outputs: Floats, block_rows: int) -> Score:
    """Linear RLS at its best over a grid of ridges and forgetting factors."""
    scaled_inputs = (inputs - inputs.mean(axis=0)) / spread(inputs)
    centred_outputs = outputs - outputs.mean(axis=0)
    return best_of(
        [
            score(
                LinearRLS(inputs.shape[1], outputs.shape[1], ridge, forgetting),
                scaled_inputs,
                centred_outputs,
                block_rows,
            )
            for ridge, forgetting in itertools.product(LINEAR_RIDGES, LINEAR_FORGETTING)
        ]
    )
