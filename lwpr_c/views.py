"""What a model tells about itself."""

from typing import NamedTuple

import numpy as np

from lwpr_c.layout import Arena, Array
from lwpr_c.settings import Settings


class Support(NamedTuple):
    """How well the data supports a prediction: numbers for one sample, arrays for rows."""

    activation: Array
    """Of the most active field, 0..1."""
    n_samples: Array
    """That the most active field has learned from."""
    trust: Array
    """0..1: how far a controller may rely on the prediction."""


class Fields(NamedTuple):
    """A read-only copy of the fields that serve one output, a row for each, in the inputs' own units."""

    centres: Array
    metrics: Array
    """Diagonals or matrices D, with q = (x - centre)' D (x - centre)."""
    slopes: Array
    levels: Array
    """Each plane's value at its centre."""
    counts: Array
    """Samples learned from."""
    weights: Array
    """Summed activations, less what has been forgotten."""
    n_projections: Array
    """Zeros for local="rls"."""


def locate(settings: Settings, output: int) -> tuple[int, int]:
    """The table that serves an output, and the output's place among that table's."""
    if output not in range(settings.n_outputs):
        raise ValueError(f"output must be from 0 to {settings.n_outputs - 1}, not {output!r}")
    return (int(output), 0) if settings.local == "pls" else (0, int(output))


def copy_fields(arena: Arena, output: int) -> Fields:
    table, column = locate(arena.settings, output)
    stored = arena.fields(table)
    inverse = arena.arrays["metric_scale"]
    slopes = stored["slope"][:, column]
    fields = Fields(
        centres=stored["centre"].copy(),
        metrics=stored["metric"] * (np.outer(inverse, inverse) if stored["metric"].ndim == 3 else inverse**2),
        slopes=slopes.copy(),
        levels=stored["mean_y"][:, column] + np.vecdot(slopes, stored["centre"] - stored["mean_x"]),
        counts=stored["n_samples"].copy(),
        weights=stored["weight"].copy(),
        n_projections=stored["n_projections"].copy(),
    )
    for array in fields:
        array.flags.writeable = False
    return fields
