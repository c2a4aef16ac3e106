"""Neighbour lists against the plain scan, by size of table: python -m benchmarks.neighbour_lists"""

import functools
import time
import timeit
from collections.abc import Iterator

import numpy as np

import lwpr_c
from benchmarks.results import write_table
from hil_tools.scoring import Floats

SIZES = (100, 300, 1000, 3000, 20_000)
NEVER = 10_000_000  # More fields than any model has.


def _filled(points: Floats, width: float, n_fields: int, lists_from: int) -> lwpr_c.LWPR:
    model = lwpr_c.LWPR(
        points.shape[1], 1, local="pls", width=width, max_fields=n_fields, lists_from=lists_from
    )
    for block in np.array_split(points, 100):
        if model.n_fields < n_fields:
            model.update(block, block[:, 0])
    return model


def _width_for(points: Floats, n_fields: int) -> float:
    """The widest fields that fill the table."""
    width = 2.0
    while _filled(points, width, n_fields, NEVER).n_fields < n_fields:
        width *= 0.85
    return width


def _predict_us(model: lwpr_c.LWPR, x: Floats) -> float:
    seconds = timeit.repeat(functools.partial(model.predict, x), timer=time.thread_time, number=1, repeat=5)
    return 1e6 * min(seconds) / len(x)


def _rows() -> Iterator[list[str]]:
    rng = np.random.default_rng(0)
    for n_inputs, n_latent in ((2, 2), (21, 6)):
        embedding = rng.normal(size=(n_latent, n_inputs)) / np.sqrt(n_latent)
        seconds = np.arange(2000)[:, None] / 480
        path = np.sin(seconds * rng.uniform(0.5, 3, n_latent) + rng.uniform(0, 6, n_latent)) @ embedding
        for n_fields in SIZES:
            points = rng.uniform(-1, 1, (5 * n_fields, n_latent)) @ embedding
            width = _width_for(points, n_fields)
            models = [_filled(points, width, n_fields, lists_from) for lists_from in (NEVER, 1)]
            costs = [_predict_us(model, x) for x in (path, points[:2000]) for model in models]
            yield [str(n_inputs), f"{n_fields:,}", *(f"{cost:.2f}" for cost in costs)]


if __name__ == "__main__":
    columns = ["Inputs", "Fields", "Path: scan", "Path: lists", "Scattered: scan", "Scattered: lists"]
    write_table(
        "neighbour-lists", "Prediction along a 480 Hz path and at scattered points (µs)", columns, _rows()
    )
