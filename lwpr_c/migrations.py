"""Brings the contents of an older model file up to the present format.

A file holds settings and arrays by name, so nothing here depends on how the engines lay out their memory.
An array that a file lacks starts as in a new model, which is at zero for a field's, and one that the engines no
longer have is left out. Renaming an array, changing its shape or meaning, or removing a setting takes a migration.

To change the format, append a function to MIGRATIONS, and add samples of the new format to tests/samples.
A migration describes files that already exist: it takes no name or size from the engines, and it never changes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass
class Contents:
    """Of a model file. The arrays may be read-only, so a migration replaces those that it changes."""

    settings: dict[str, Any]
    arrays: dict[str, NDArray[np.float64]]


def _from_format_1(contents: Contents) -> None:
    """No file of format 1 has `metadata`, and some lack the other settings here too."""
    unset: dict[str, Any] = {"metadata": {}, "label": "", "change_caution": 3.0, "trend": False}
    unset |= {"trend_ridge": 10.0, "product_ridge": 150.0, "region_radius": None, "max_regions": 16}
    contents.settings = unset | contents.settings


# The last part of an array's name in format 2, and in format 3.
_RENAMED_IN_3 = {
    "boost": "rate_gain",
    "born": "created_at",
    "calm_from": "detect_from",
    "credit": "blend_weight",
    "dwell": "rest_samples",
    "emphasis": "relevance",
    "emphasis_pull": "relevance_descent",
    "emphasis_squares": "relevance_squares",
    "emphasis_steps": "relevance_steps",
    "emphasised_at": "relevance_stepped_at",
    "evidence": "test_score",
    "experience": "independent_weight",
    "freedom": "degrees_of_freedom",
    "held": "candidates",
    "held_at": "refreshed_at",
    "is_held": "has_candidates",
    "pull": "error_trace",
    "resting": "rest_point",
    "surprise": "error_rise",
    "travel": "path_length",
    "trend": "step_trace",
    "trial": "test_weight",
    "unrest": "rise_mean_square",
}
# Format 2 stored these as the engines held them: the inputs, padding, and then the outputs.
_PADDED_IN_2 = (
    *("mean", "variance", "precision", "lowest", "highest"),
    *("rest_point", "previous", "smoothed", "jitter"),
)
# And it stored each projection as a row of these.
_PROJECTION_IN_2 = ("coefficient", "squares", "length", "weight", "n_samples", "error_before", "error_after")


def _from_format_2(contents: Contents) -> None:
    n_inputs, n_outputs = contents.settings["n_inputs"], contents.settings["n_outputs"]
    arrays = {"n_regions": np.zeros(1)}  # It was stored only with a trend.
    for old_name, array in contents.arrays.items():
        prefix, dot, member = old_name.rpartition(".")
        name = prefix + dot + _RENAMED_IN_3.get(member, member)
        if name in _PADDED_IN_2:
            arrays |= {f"inputs.{name}": array[:n_inputs], f"outputs.{name}": array[-n_outputs:]}
        elif member == "projections":
            arrays |= {f"{name}.{column}": array[..., i] for i, column in enumerate(_PROJECTION_IN_2)}
        else:
            arrays[name] = array
    contents.arrays = arrays


MIGRATIONS: tuple[Callable[[Contents], None], ...] = (_from_format_1, _from_format_2)
VERSION = len(MIGRATIONS) + 1


def migrate(contents: Contents, version: int) -> None:
    for migration in MIGRATIONS[version - 1 :]:
        migration(contents)
