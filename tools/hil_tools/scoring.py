"""Scores an online learner on a recording the way that a robot would use it: predict first, learn after.

Rows of a recording are close to their neighbours, so a random split leaks the answers. Here the
rows go by once, in order, in blocks: each block is predicted and then learned.

- The *stream* error is that of those predictions, after the first fifth of the rows.
- The *frozen* error is that of the model as it stood at the last block boundary within 80 % of the
  rows, on all the rows after it.

Both are nMSE: an output's mean squared error over its variance in the whole recording.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

MIN_BLOCKS = 5  # With fewer, the first and the last fifth would not have a block each.
FROZEN_ROWS_AT_ONCE = 4096  # It bounds the memory that a grid of baselines takes.


class Learner(Protocol):
    """Anything that predicts and learns rows of samples. Axes before a prediction's rows stay in its Score."""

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

    squares = np.zeros(outputs.shape[1])
    predict_s = update_s = 0.0
    for start in range(0, n_rows, block_rows):
        if start == first_frozen:
            parts = (slice(at, at + FROZEN_ROWS_AT_ONCE) for at in range(start, n_rows, FROZEN_ROWS_AT_ONCE))
            frozen_squares = np.sum(
                [_squares(learner.predict(inputs[p]) - outputs[p]) for p in parts], axis=0
            )
        block = slice(start, min(start + block_rows, n_rows))
        began_s = time.thread_time()
        predictions = learner.predict(inputs[block])
        predicted_s = time.thread_time()
        learner.update(inputs[block], outputs[block])
        update_s += time.thread_time() - predicted_s
        predict_s += predicted_s - began_s
        squares = squares + _squares((predictions - outputs[block])[..., max(first_scored - start, 0) :, :])
        if on_rows:
            on_rows(block.stop - start)

    variance = np.where(varies, outputs.var(axis=0), np.nan)
    return Score(
        stream_per_output=_normalise(squares / (n_rows - first_scored), variance),
        frozen_per_output=_normalise(frozen_squares / (n_rows - first_frozen), variance),
        predict_us=1e6 * predict_s / n_rows,
        update_us=1e6 * update_s / n_rows,
    )


def _squares(errors: Floats) -> Floats:
    return np.asarray(np.square(errors).sum(axis=-2))


def _normalise(mse: Floats, variance: Floats) -> Floats:
    # A learner that blew up must rank last, not vanish from the mean as a constant output does.
    return np.where(np.isnan(mse), np.inf, mse) / variance
