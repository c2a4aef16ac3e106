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


_RENAMED_IN_4 = {
    "stream.relevance_steps": "relevance_steps.count",
    "stream.relevance_stepped_at": "relevance_steps.taken_at",
    "stream.relevance_squares": "relevance_steps.squares",
    **{f"line.{name}": f"line_{name}" for name in ("mean_x", "mean_y", "moments", "slope")},
}
# Format 3 had eight candidates. These four are the most like format 4's, and each of the eight goes to one of them.
_CANDIDATES_KEPT_IN_4 = [0, 2, 3, 5]
_MIX_IN_4 = np.eye(4)[[0, 1, 1, 2, 2, 3, 3, 3]]


def _from_format_3(contents: Contents) -> None:
    settings, kept = contents.settings, _CANDIDATES_KEPT_IN_4
    arrays = {_RENAMED_IN_4.get(name, name): array for name, array in contents.arrays.items()}
    n_values = len(arrays["inputs.mean"]) + len(arrays["outputs.mean"])
    arrays |= {"stream.n_first_samples": np.zeros(()), "first_samples": np.zeros((8, n_values))}
    arrays["mix"] = arrays["mix"] @ _MIX_IN_4
    arrays["mix_errors"] = arrays["mix_errors"][:, kept][:, :, kept]
    if "fields0.candidates" in arrays:
        arrays["fields0.candidates"] = arrays["fields0.candidates"][..., kept]
    _join_detectors_in_4(arrays, settings["max_regions"] if settings["trend"] else 1)
    if settings["blend"] == "smooth" and (settings["local"] == "pls" or settings["ridge"] is None):
        _complete_line_in_4(arrays)
    contents.arrays = arrays


def _join_detectors_in_4(arrays: dict[str, NDArray[np.float64]], n_regions: int) -> None:
    """Each table had one. With a trend only the first worked, and the usual errors were in the regions."""
    if not 1 <= n_regions <= 1000:
        raise ValueError(f"max_regions must be a whole number from 1 to 1000, not {n_regions!r}")
    arrays["detector.n_changes"] = np.asarray(arrays.pop("tables.n_changes").sum())
    for old, new in (("error_rise", "rise"), ("rise_mean_square",) * 2, ("detect_from",) * 2):
        arrays[f"detector.{new}"] = arrays.pop(f"tables.{old}")[0, ...]
    for name in ("level", "weight"):
        usual = arrays.pop(f"regions.error_{name}", np.zeros(0))
        arrays[f"usual_errors.{name}"] = np.pad(usual, (0, n_regions - len(usual)))
        arrays[f"lifelong_errors.{name}"] = np.zeros(())


def _complete_line_in_4(arrays: dict[str, NDArray[np.float64]]) -> None:
    """It had no share in predictions, so it gets none until the model learns again. With pls it did not exist."""
    n, k = len(arrays["inputs.mean"]), len(arrays["outputs.mean"])
    shapes = {
        "line.weight": (),
        "line.unsolved": (),
        "line.pivots_left": (),
        "line_mean_x": (n,),
        "line_mean_y": (k,),
    }
    shapes |= {"line_moments": (n + k, n), "line_system": (n + k, n), "line_slope": (k, n)}
    for name, shape in (shapes | {"line_share": (k,), "share_errors": (k, 8)}).items():
        arrays.setdefault(name, np.zeros(shape))
    lower, weight = np.tril(arrays["line_moments"][:n]), arrays["line.weight"]
    arrays["line_moments"] = np.vstack([lower + np.tril(lower, -1).T, arrays["line_moments"][n:]])
    arrays |= {"line.independent_weight": weight, "line.unexplained": np.ones(())}
    arrays |= {"prior_slope": arrays["line_slope"], "line.solves_prior": np.zeros(())}
    arrays["line_squares"] = weight * arrays["outputs.variance"]


MIGRATIONS: tuple[Callable[[Contents], None], ...] = (_from_format_1, _from_format_2, _from_format_3)
VERSION = len(MIGRATIONS) + 1


def migrate(contents: Contents, version: int) -> None:
    for migration in MIGRATIONS[version - 1 :]:
        migration(contents)
