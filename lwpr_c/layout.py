"""Every array of a model, listed once, and the one block of memory that holds them all.

state.pxd says what each means. Memory is padded for the engines' vectors; the views by name are not.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lwpr_c.settings import Settings, metric_root, trend_terms
from lwpr_c.structs import MEMBERS

Array = NDArray[np.float64]
Shapes = dict[str, tuple[int, ...]]

LANES = 8  # these two are as in state.pxd
MOST_JUDGED = 16
MAX_BYTES = 4 * 2**30
FIRST_MIX = (0.5, 0.25, 0, 0.25, 0, 0, 0, 0)
CONSTANT_RIDGE = 1e-3  # of the trend
UNPADDED = {"projections", "factor"}  # the engines read these a number at a time


def padded(n: int) -> int:
    return -(-n // LANES) * LANES


def has_full_metric(settings: Settings) -> bool:
    return bool(settings.learn_metric == "full" or isinstance(settings.metric[0], list))


def has_own_metrics(settings: Settings) -> bool:
    return bool(settings.learn_metric != "off")


def descends_metric(settings: Settings) -> bool:
    return settings.learn_metric in ("diagonal", "full")


def n_tables(settings: Settings) -> int:
    return settings.n_outputs if settings.local == "pls" else 1


def n_features(settings: Settings) -> int:
    return 1 + (settings.max_projections if settings.local == "pls" else settings.n_inputs)


def fit_size(settings: Settings) -> int:
    return LANES + 2 * padded(n_features(settings)) + padded(settings.n_outputs // n_tables(settings))


def list_size(settings: Settings) -> int:
    return LANES + 2 * padded(settings.n_inputs) + padded(settings.max_fields // 2 + 1)


def field_shapes(settings: Settings) -> Shapes:
    n, k, r = settings.n_inputs, settings.n_outputs // n_tables(settings), settings.max_projections
    metric = (n, n) if has_full_metric(settings) else (n,)
    shapes: Shapes = {"head": (len(MEMBERS["field"]),), "mean_y": (k,), "mean_x": (n,), "slope": (k, n)}
    shapes |= {"error": (k,), "centre": (n,), "metric": metric}
    if settings.local == "pls":
        shapes |= {"projections": (r, len(MEMBERS["projections"])), "directions": (r, n), "loadings": (r, n)}
    else:
        shapes["moments"] = (n + k, n)
        if settings.ridge is None:
            shapes["held"] = (k, n + 1, LANES)
    if descends_metric(settings):
        f = n_features(settings)
        shapes |= {"root": metric, "pull": (k, f), "curvature": (f, f)}
        if settings.local == "rls":
            shapes["factor"] = (n, n)
        if settings.meta_rate > 0:
            shapes |= {"boost": metric, "trend": metric}
    return shapes


def model_shapes(settings: Settings) -> Shapes:
    n, k = settings.n_inputs, settings.n_outputs
    shapes: Shapes = {"stream": (len(MEMBERS["stream"]),), "inverse_scale": (n,), "noted_scale": (n,)}
    shapes |= dict.fromkeys(("emphasis", "emphasis_pull", "metric_scale"), (n,))
    shapes["tables"] = (n_tables(settings) * len(MEMBERS["tables"]),)
    for name in (
        "mean",
        "variance",
        "precision",
        "lowest",
        "highest",
        "resting",
        "previous",
        "smoothed",
        "jitter",
    ):
        shapes[name] = (padded(n) + k,)
    return shapes | {"mix": (k, LANES), "mix_errors": (k, LANES, LANES)}


def trend_shapes(settings: Settings) -> Shapes:
    """Saved only where there is a trend."""
    return {"trend_origin": (settings.n_inputs,), "n_regions": (1,)}


def region_shapes(settings: Settings) -> Shapes:
    n_terms = len(trend_terms(settings))
    shapes: Shapes = {"head": (len(MEMBERS["region"]),), "region_centre": (settings.n_inputs,)}
    return shapes | {"coefficients": (settings.n_outputs, n_terms), "covariance": (n_terms, n_terms)}


def max_regions(settings: Settings) -> int:
    return settings.max_regions if settings.trend else 0


def derived_shapes(settings: Settings) -> Shapes:
    """Arrays that follow from the settings and the fields, and are not saved."""
    metric = field_shapes(settings)["metric"]
    rows = 0 if has_full_metric(settings) else settings.n_inputs * (1 + has_own_metrics(settings))
    index = (n_tables(settings), rows * (padded(settings.max_fields) + LANES))
    return {
        "given_scale": (settings.n_inputs,),
        "step_width": (settings.n_inputs,),
        "trend_prior": (len(trend_terms(settings)),),
        "region_metric": (settings.n_inputs,),
        "first_metric": metric,
        "first_root": metric,
        "index": index,
        "steepest": (n_tables(settings), settings.n_inputs),
    }


def scratch_shapes(settings: Settings) -> Shapes:
    n, k = settings.n_inputs, settings.n_outputs
    shapes: Shapes = {"sample": (padded(n) + k,), "residual": (k,), "gradients": (6, n)}
    shapes["field_errors"] = (MOST_JUDGED * k,)
    shapes["totals"] = (max(k * LANES, settings.max_projections),)
    shapes["system"] = ((n + k + 4) * n * LANES if settings.local == "rls" else 0,)
    shapes |= dict.fromkeys(("bounded", "steps", "offset", "pulled"), (n,))
    shapes |= {"factors": (1 + 2 * n,), "region_shares": (settings.max_regions,)}
    shapes |= dict.fromkeys(("terms", "gains"), (len(trend_terms(settings)),))
    n_fits = min(settings.max_active, settings.max_fields) if descends_metric(settings) else 1
    shapes["fits"] = (n_fits, fit_size(settings))
    lists = (n_tables(settings), list_size(settings))
    shapes["lists"] = lists if settings.max_fields >= settings.lists_from else (0,)
    per_field = ("distances", "spare_distances", "chosen", "chosen_distances", "weights")
    return shapes | dict.fromkeys(per_field, (settings.max_fields + 2 * LANES,))


class Record:
    """Arrays laid one after another, each starting on a vector boundary."""

    def __init__(self, shapes: Shapes) -> None:
        self.shapes = shapes
        self.offsets: dict[str, int] = {}
        self.size = 0
        for name in shapes:
            self.offsets[name] = self.size
            self.size += padded(math.prod(self._stored_shape(name)))

    def _stored_shape(self, name: str) -> tuple[int, ...]:
        *rows, length = self.shapes[name]
        return (*rows, length if name in UNPADDED else padded(length))

    def views(self, memory: Array) -> dict[str, Array]:
        """The arrays of the records that lie along the last axis of `memory`."""
        views = {}
        for name, start in self.offsets.items():
            stored = self._stored_shape(name)
            block = memory[..., start : start + math.prod(stored)].reshape(memory.shape[:-1] + stored)
            views[name] = block[..., : self.shapes[name][-1]]
        return views


def allocate(size: int) -> Array:
    """Zeros that start on a cache line, with every page already touched."""
    memory = np.empty(size + LANES)
    memory.fill(0)
    skip = -memory.ctypes.data // memory.itemsize % LANES
    return memory[skip : skip + size]


def new_scratch(settings: Settings) -> dict[str, Array]:
    record = Record(scratch_shapes(settings))
    return record.views(allocate(record.size))


class Arena:
    """A model's whole state: its own arrays, the global line's record, the regions', then each table's fields'."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.field = Record(field_shapes(settings))
        self.model = Record(model_shapes(settings) | trend_shapes(settings) | derived_shapes(settings))
        self.trend_terms = np.array(trend_terms(settings), np.intp).reshape(-1, 2)
        self.region = Record(region_shapes(settings))
        self._first_region = self.model.size + self.field.size
        first_record = self._first_region + max_regions(settings) * self.region.size
        size = first_record + n_tables(settings) * settings.max_fields * self.field.size
        self.nbytes = 8 * (size + 2 * Record(scratch_shapes(settings)).size)
        if self.nbytes > MAX_BYTES:
            raise ValueError(
                f"this model would take {self.nbytes / 2**30:.1f} GiB, over the limit of {MAX_BYTES >> 30}; "
                "lower max_fields" + (" or max_regions" if settings.trend else "")
            )
        self.memory = allocate(size)
        self.arrays = self.model.views(self.memory)
        self.line = self.memory[self.model.size : self._first_region]
        self.region_records = self.memory[self._first_region : first_record].reshape(-1, self.region.size)
        self.records = self.memory[first_record:].reshape(n_tables(settings), settings.max_fields, -1)
        self.stream = members("stream", self.arrays["stream"])
        self.tables = members("tables", self.arrays["tables"].reshape(n_tables(settings), -1))
        self._start()

    def _start(self) -> None:
        self.tables["unrest"][:] = 0.5
        self.arrays["step_width"][:] = self.settings.step_width
        self.arrays["mix"][:] = FIRST_MIX
        scale = self.arrays["given_scale"]
        scale[:] = self.settings.input_scale or 0
        np.divide(1, scale, out=self.arrays["inverse_scale"], where=scale > 0)
        self.arrays["metric_scale"][:] = self.arrays["inverse_scale"]
        self.arrays["emphasis"][:] = 1
        metric = np.array(self.settings.metric)
        if has_full_metric(self.settings) and metric.ndim == 1:
            metric = np.diag(metric)
        self.arrays["first_metric"][:] = metric
        self.arrays["first_root"][:] = metric_root(metric) if metric.ndim == 2 else np.sqrt(metric)
        ridges = (CONSTANT_RIDGE, self.settings.trend_ridge, self.settings.product_ridge)
        self.arrays["trend_prior"][:] = 1 / np.take(ridges, np.count_nonzero(self.trend_terms, axis=1))
        if self.settings.trend:
            self.arrays["region_metric"][:] = (scale / self.settings.region_radius) ** 2

    def fields(self, table: int) -> dict[str, Array]:
        """Views of a table's fields in use, with one row for each field."""
        views = self.field.views(self.records[table, : int(self.tables["n_fields"][table])])
        return members("field", views.pop("head")) | views

    def regions(self) -> dict[str, Array]:
        """The same for the trend's regions."""
        views = self.region.views(self.region_records[: int(self.arrays["n_regions"][0])])
        return members("region", views.pop("head")) | views

    def copy_from(self, other: "Arena") -> None:
        """Take the state of an arena with the same settings, touching only the records in use."""
        shared = self._first_region + int(other.arrays["n_regions"][0]) * self.region.size
        self.memory[:shared] = other.memory[:shared]
        for table, n_fields in enumerate(self.tables["n_fields"].astype(int)):
            self.records[table, :n_fields] = other.records[table, :n_fields]


def members(struct: str, rows: Array) -> dict[str, Array]:
    """A view of each member of the C structs that lie along the last axis."""
    return {name: rows[..., i] for i, name in enumerate(MEMBERS[struct])}


def squared_distance(kernel: str, activation: float) -> float:
    """The q at which a kernel falls to this activation."""
    if kernel == "bisquare":
        return 4 * (1 - math.sqrt(activation))
    return -2 * math.log(max(activation, 1e-300))


def engine_config(arena: Arena) -> Mapping[str, Any]:
    """The `Config` of state.pxd."""
    settings = arena.settings
    return vars(settings) | {
        "n_tables": n_tables(settings),
        "table_outputs": settings.n_outputs // n_tables(settings),
        "input_stride": padded(settings.n_inputs),
        "feature_stride": padded(n_features(settings)),
        "n_terms": len(arena.trend_terms),
        "term_stride": padded(len(arena.trend_terms)),
        "region_stride": arena.region.size,
        "fit_stride": fit_size(settings),
        "list_stride": list_size(settings),
        "record_stride": arena.field.size,
        "index_stride": arena.arrays["index"].shape[1],
        "pls": settings.local == "pls",
        "bisquare": settings.kernel == "bisquare",
        "reference_blend": settings.blend == "reference",
        "self_scaling": settings.input_scale is None or 0 in settings.input_scale,
        "has_steps": any(settings.step_width),
        "full_metric": has_full_metric(settings),
        "own_metrics": has_own_metrics(settings),
        "narrow": settings.learn_metric in ("auto", "narrow"),
        "learn_emphasis": settings.learn_metric == "auto",
        "learn_metric": descends_metric(settings),
        "learn_full_metric": settings.learn_metric == "full",
        "q_create": squared_distance(settings.kernel, settings.w_gen),
        "q_learn": squared_distance(settings.kernel, settings.cutoff),
        "q_prune": squared_distance(settings.kernel, settings.w_prune),
        "ridge": settings.ridge or 0,
    }
