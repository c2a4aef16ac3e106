"""From a parsed reference model to one of ours that predicts the same and can go on learning."""

import math

import numpy as np

from lwpr_c.layout import Arena, Array, group
from lwpr_c.model_file import MAX_COUNT
from lwpr_c.reference.schema import ReferenceModel, Values
from lwpr_c.settings import LARGEST_VALUE, Settings, resolve

CUTOFF = 0.001  # the library's threshold for learning, and its C++ default for predicting
META_RATE = 0.1  # the library's own rate is in other units, so it gets our usual one
CARRIED_OVER = ["D", "M", "beta0", "beta", "c", "SXresYres", "SSs2", "U", "P", "sum_w", "sum_e_cv2", "SSp"]
CARRIED_OVER += ["n_data", "lambda", "mean_x"]


def to_arena(model: ReferenceModel, max_fields: int | None) -> Arena:
    # A NaN input leaves behind a field with a NaN centre, which never activates.
    tables = [[field for field in table if not np.isnan(field["c"]).any()] for table in model.fields]
    _check_values(model.header, tables)
    arena = Arena(_settings(model, tables, max_fields))
    arena.tables["n_fields"][:] = [len(table) for table in tables]
    arena.tables["n_pruned"][:] = model.n_pruned
    _copy_stream(arena, model.header)
    for output, table in enumerate(tables):
        stored = arena.fields(output)
        for k, field in enumerate(table):
            record = {name: array[k, ...] for name, array in stored.items()}
            _copy_field(record, field, model.header["norm_in"], model.header["norm_out"][output])
    return arena


def _check_values(header: Values, tables: list[list[Values]]) -> None:
    for name in ("norm_in", "norm_out"):
        if not np.all((header[name] >= 1 / LARGEST_VALUE) & (header[name] <= LARGEST_VALUE)):
            raise ValueError(f"the model's {name} must be positive and finite")
    for output, table in enumerate(tables):
        for k, field in enumerate(table):
            for name in CARRIED_OVER:
                if not np.abs(field[name]).max() <= LARGEST_VALUE:
                    raise ValueError(f"{name} of field {k} of output {output} is not finite")
            if min(field["sum_w"].min(), np.diag(field["D"]).min()) < 0:
                raise ValueError(f"field {k} of output {output} has a negative weight or metric")


def _is_diagonal(matrix: Array) -> bool:
    return np.array_equal(matrix, np.diag(np.diag(matrix)))


def _settings(model: ReferenceModel, tables: list[list[Values]], max_fields: int | None) -> Settings:
    header = model.header
    fields = [field for table in tables for field in table]
    fullest = max(len(table) for table in tables)
    if max_fields is None:
        max_fields = max(2 * fullest, Settings.max_fields)
    elif max_fields < fullest:
        raise ValueError(f"max_fields is {max_fields}, but the model has {fullest} fields for one output")
    diagonal = _is_diagonal(header["init_D"]) and all(_is_diagonal(field["D"]) for field in fields)
    learning = "diagonal" if header["diag_only"] else "full"
    moved = any(not np.array_equal(field["D"], header["init_D"]) for field in fields)
    keywords = {
        "local": "pls",
        "blend": "reference",
        "adaptive": False,
        "extrapolation": math.inf,
        "input_scale": header["norm_in"],
        "metric": np.diag(header["init_D"]) if diagonal else header["init_D"],
        "kernel": "bisquare" if model.bisquare else "gaussian",
        "max_fields": max_fields,
        "max_active": max_fields,
        "max_projections": max([4] + [len(field["beta"]) + 1 for field in fields]),
        "cutoff": min(CUTOFF, float(header["w_gen"]) / 2),
        "learn_metric": learning if header["update_D"] or moved else "off",
        "metric_rate": Settings.metric_rate if header["update_D"] else 0,
        "meta_rate": META_RATE if header["meta"] else 0,
        "w_prune": min(float(header["w_prune"]), 1),
        "forgetting_start": float(header["init_lambda"]),
        "forgetting_end": float(header["final_lambda"]),
        "forgetting_anneal": float(header["tau_lambda"]),
    } | {name: float(header[name]) for name in ("w_gen", "penalty", "add_threshold")}
    return resolve(model.n_inputs, model.n_outputs, keywords)


def _copy_stream(arena: Arena, header: Values) -> None:
    """The file has no statistics of the outputs, so their normalisers stand for their spreads."""
    n_inputs, n_outputs = arena.settings.n_inputs, arena.settings.n_outputs
    n_samples, mean, variance = (
        np.nan_to_num(header[name]).clip(-LARGEST_VALUE, LARGEST_VALUE)
        for name in ("n_data", "mean_x", "var_x")
    )
    arena.stream["n_samples"][...] = np.floor(n_samples.clip(0, MAX_COUNT))
    # The engine takes a model without any weight for an empty one.
    arena.stream["weight"][...] = max(arena.stream["n_samples"], arena.tables["n_fields"].max())
    arena.arrays["mean"][:n_inputs] = mean
    arena.arrays["variance"][:n_inputs] = np.abs(variance)
    arena.arrays["variance"][-n_outputs:] = header["norm_out"] ** 2


def _copy_field(record: dict[str, Array], field: Values, norm_in: Array, norm_out: float) -> None:
    n_projections = len(field["beta"])
    record["centre"][:] = field["c"] * norm_in
    record["mean_x"][:] = field["mean_x"] * norm_in
    record["mean_y"][:] = field["beta0"] * norm_out
    record["slope"][:] = _scaled_slope(field) * norm_out / norm_in
    full = record["metric"].ndim == 2
    record["metric"][:] = field["D"] if full else np.diag(field["D"])
    if "root" in record:
        record["root"][:] = np.triu(field["M"]) if full else np.sqrt(record["metric"])
    record["directions"][:n_projections] = field["U"].T
    record["loadings"][:n_projections] = field["P"].T
    head = {
        "weight": field["sum_w"][0],
        "n_samples": field["n_data"][0],
        "blend_weight": field["trustworthy"] != 0,
        "forgetting": np.clip(field["lambda"][0], 0.5, 1),
        "narrowing": 1,
        "n_projections": n_projections,
        "degrees_of_freedom": field["SSp"],
    }
    for name, value in head.items():
        record[name][...] = value

    steps = {name: array[:n_projections] for name, array in group(record, "projections").items()}
    steps["coefficient"][:] = field["beta"] * norm_out
    steps["squares"][:] = np.where(field["SSs2"] > 0, field["SSs2"], 1e-6)  # XML rounds small ones to zero
    steps["length"][:] = np.linalg.norm(field["SXresYres"], axis=0) * norm_out
    steps["weight"][:] = field["sum_w"]
    steps["n_samples"][:] = field["n_data"]
    steps["error_before"][:] = steps["error_after"][:] = field["sum_e_cv2"] * norm_out**2


def _scaled_slope(field: Values) -> Array:
    n_inputs, n_used = field["U"].shape
    if n_used > 1 and field["n_data"][-1] <= 2 * n_inputs:
        n_used -= 1
    slope = np.zeros(n_inputs)
    with np.errstate(all="ignore"):
        for r in reversed(range(n_used)):
            slope += (field["beta"][r] - field["P"][:, r] @ slope) * field["U"][:, r]
    if not np.abs(slope).max() <= LARGEST_VALUE:
        raise ValueError("a field's slope is not finite")
    return slope
