"""What a model tells about itself."""

from typing import NamedTuple

import numpy as np

from lwpr_c.layout import Arena, Array
from lwpr_c.settings import Settings


class Support(NamedTuple):
    """How well the data supports a prediction: numbers for one sample, or arrays of shape (rows,) for rows.

    Attributes
    ----------
    activation : float or ndarray
        The activation of the most active field, from 0 to 1.
    n_samples : float or ndarray
        The number of samples that this field has learned from.
    trust : float or ndarray
        How far a controller may rely on the prediction, from 0 to 1. It is continuous in x.
    """

    activation: Array
    n_samples: Array
    trust: Array


class Fields(NamedTuple):
    """A read-only copy of the fields that serve one output, in the inputs' own units.

    Attributes
    ----------
    centres : ndarray of shape (n_fields, n_inputs)
        Each field's centre.
    metrics : ndarray of shape (n_fields, n_inputs) or (n_fields, n_inputs, n_inputs)
        Each field's diagonal or matrix D. Its squared distance from x is (x - centre)' D (x - centre).
    slopes : ndarray of shape (n_fields, n_inputs)
        The gradient of each field's plane.
    levels : ndarray of shape (n_fields,)
        Each plane's value at its centre.
    counts : ndarray of shape (n_fields,)
        The number of samples that each field has learned from.
    weights : ndarray of shape (n_fields,)
        The sum of those samples' activations, less what has been forgotten.
    n_projections : ndarray of shape (n_fields,)
        The number of each field's projections. It is zero with local="rls".
    """

    centres: Array
    metrics: Array
    slopes: Array
    levels: Array
    counts: Array
    weights: Array
    n_projections: Array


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
