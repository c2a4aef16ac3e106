"""Synthetic streams that are hard on a local learner and easy for ridge regression."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

import lwpr_c
from benchmarks.learner.options import Settings
from hil_tools.scoring import Floats

N_HELD_OUT = 2000
GLITCH = 32767
REST_ROWS = 120 * 480
RIDGES = (0.01, 1, 30)


class Stream(NamedTuple):
    """The last N_HELD_OUT rows are only scored. Ridge regression is spared the `spoiled` rows."""

    x: Floats
    y: Floats
    settings: Settings
    spoiled: slice = slice(0)


def _linear(rng: np.random.Generator, x: Floats) -> Floats:
    return x @ np.linspace(0.2, 1, x.shape[1]) + 0.1 * rng.normal(size=len(x))


def _bent(rng: np.random.Generator, x: Floats) -> Floats:
    return x[:, 0] + 0.5 * x[:, 1] + 0.7 * np.sin(x[:, 2]) + 0.1 * rng.normal(size=len(x))


def _path(rng: np.random.Generator, n_rows: int, n_inputs: int, smoothing_rows: float) -> Floats:
    x = gaussian_filter1d(rng.normal(size=(n_rows, n_inputs)), smoothing_rows, axis=0)
    return x / x.std(axis=0)


def many_inputs(rng: np.random.Generator, n_inputs: int, common: float = 0) -> Stream:
    x = rng.normal(size=(5000, n_inputs)) + common * rng.normal(size=(5000, 1))
    return Stream(x, _linear(rng, x), {})


def glitch(rng: np.random.Generator, row: int, column: int) -> Stream:
    x = rng.normal(size=(7000, 4))
    rows = np.column_stack([x, _bent(rng, x)])
    rows[row, column] = GLITCH
    return Stream(rows[:, :4], rows[:, 4], {}, slice(row, row + 1))


def offset(rng: np.random.Generator) -> Stream:
    x = rng.normal(size=(7000, 4))
    return Stream(x, 1e6 + _linear(rng, x), {"input_scale": 1, "trend": True})


def elsewhere(rng: np.random.Generator) -> Stream:
    x = rng.normal(size=(32_000, 4))
    x[5000:-N_HELD_OUT] += 6
    return Stream(x, _linear(rng, x), {"input_scale": 1, "trend": True}, slice(5000, -N_HELD_OUT))


def first_rest(rng: np.random.Generator) -> Stream:
    path = _path(rng, 20_000, 4, 30)
    x = np.vstack([np.tile(path[0], (REST_ROWS, 1)), path])
    return Stream(x + 0.01 * rng.normal(size=x.shape), _linear(rng, x), {}, slice(REST_ROWS))


def heavy_tails(rng: np.random.Generator, **settings: float) -> Stream:
    x = rng.standard_t(3, size=(12_000, 4))
    return Stream(x, _linear(rng, x), settings)


def smooth_path(rng: np.random.Generator, n_inputs: int) -> Stream:
    x = _path(rng, 20_000, n_inputs, 30)
    return Stream(x, _linear(rng, x), {})


STREAMS: dict[str, Callable[[np.random.Generator], Stream]] = {
    **{f"Linear, {n} inputs": functools.partial(many_inputs, n_inputs=n) for n in (40, 41, 200)},
    "Linear, 60 correlated inputs": functools.partial(many_inputs, n_inputs=60, common=2),
    **{
        f"A glitch in {name} at row {row}": functools.partial(glitch, row=row, column=column)
        for name, column in (("an input", 1), ("the output", 4))
        for row in (0, 3, 30, 99)
    },
    "A trend, and an offset of a million": offset,
    "A trend, and long work 6 σ away": elsewhere,
    "Two minutes of rest before the first motion": first_rest,
    "Heavy-tailed inputs": heavy_tails,
    "Heavy-tailed inputs, extrapolation=inf": functools.partial(heavy_tails, extrapolation=np.inf),
    **{
        f"Linear, a smooth path through {n} inputs": functools.partial(smooth_path, n_inputs=n)
        for n in (10, 60)
    },
}


def errors(name: str, seed: int) -> tuple[float, float]:
    """The nMSE on the held-out rows of the learner, and of ridge regression at its best ridge."""
    x, y, settings, spoiled = STREAMS[name](np.random.default_rng(seed))
    model = lwpr_c.LWPR(x.shape[1], 1, **settings)
    model.update(x[:-N_HELD_OUT], y[:-N_HELD_OUT])
    queries, answers = x[-N_HELD_OUT:], y[-N_HELD_OUT:]
    predictions = [model.predict(queries)[:, 0]]

    x, y = (np.delete(each, spoiled, axis=0)[:-N_HELD_OUT] for each in (x, y))
    centred = x - x.mean(axis=0)
    for ridge in RIDGES:
        slopes = np.linalg.solve(centred.T @ centred + ridge * np.eye(x.shape[1]), centred.T @ (y - y.mean()))
        predictions.append(y.mean() + (queries - x.mean(axis=0)) @ slopes)
    ours, *theirs = np.mean((np.array(predictions) - answers) ** 2, axis=1) / answers.var()
    return ours, min(theirs)
