"""Lays the arrays of arrays.py out in one block of memory.

Memory is padded for the engines' vectors; the views by name are not.
"""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lwpr_c import arrays
from lwpr_c.arrays import Declared
from lwpr_c.settings import Settings, metric_root, trend_terms
from lwpr_c.structs import MEMBERS

Array = NDArray[np.float64]

LANES = arrays.CONSTANTS["LANES"]
# Every page is touched at construction, so a slip in max_fields must be refused before it fills the memory.
MAX_BYTES = 4 * 2**30
# The offset of an array that a model does not have. No 64-bit processor maps an address that far from a record,
# so an engine that used it by mistake would stop at once, where 0 would let it overwrite the record's head.
ABSENT = 2**52
# On the trend's constant term: small, so that the first samples set the outputs' offsets.
CONSTANT_RIDGE = 1e-3


def padded(n: int) -> int:
    return -(-n // LANES) * LANES


def squared_distance(kernel: str, activation: float) -> float:
    """The q at which a kernel falls to this activation."""
    if kernel == "bisquare":
        return 4 * (1 - math.sqrt(activation))
    return -2 * math.log(max(activation, 1e-300))


def configure(settings: Settings) -> dict[str, Any]:
    """The members of `Config` in state.pxd, and the sizes and conditions that arrays.py names."""
    config = vars(settings) | arrays.CONSTANTS | _switches(settings)
    config |= _sizes(settings, config)
    config["record_stride"] = Record(arrays.FIELD, config).size
    config["region_stride"] = Record(arrays.REGION, config).size
    return config | {
        "q_create": squared_distance(settings.kernel, settings.w_gen),
        "q_learn": squared_distance(settings.kernel, settings.cutoff),
        "q_prune": squared_distance(settings.kernel, settings.w_prune),
        "ridge": settings.ridge or 0,
    }


def _switches(settings: Settings) -> dict[str, bool]:
    full_metric = settings.learn_metric == "full" or isinstance(settings.metric[0], list)
    return {
        "rls": settings.local == "rls",
        "pls": settings.local == "pls",
        "uses_candidates": settings.local == "rls" and settings.ridge is None,
        "has_line": settings.blend == "smooth" and (settings.local == "pls" or settings.ridge is None),
        "bisquare": settings.kernel == "bisquare",
        "reference_blend": settings.blend == "reference",
        "self_scaling": settings.input_scale is None or 0 in settings.input_scale,
        "has_steps": any(settings.step_width),
        "has_lists": settings.max_fields >= settings.lists_from,
        "full_metric": full_metric,
        "diagonal_metric": not full_metric,
        "own_metrics": settings.learn_metric != "off",
        "narrow": settings.learn_metric in ("auto", "narrow"),
        "learn_relevance": settings.learn_metric == "auto",
        "learn_metric": settings.learn_metric in ("diagonal", "full"),
        "learn_full_metric": settings.learn_metric == "full",
    }


def _sizes(settings: Settings, config: Mapping[str, Any]) -> dict[str, Any]:
    n, k, max_fields = settings.n_inputs, settings.n_outputs, settings.max_fields
    n_tables = k if config["pls"] else 1
    n_features = 1 + (settings.max_projections if config["pls"] else n)
    n_terms = len(trend_terms(settings))
    return {
        "n_tables": n_tables,
        "table_outputs": k // n_tables,
        "n_values": n + k,
        "n_coefficients": n + 1,
        "n_features": n_features,
        "metric_shape": (n, n) if config["full_metric"] else (n,),
        "sample_size": padded(n) + k,
        "input_stride": padded(n),
        "feature_stride": padded(n_features),
        "n_terms": n_terms,
        "n_term_factors": 2 * n_terms,
        "term_stride": padded(n_terms),
        "n_factors": 1 + 2 * n,
        "n_region_records": settings.max_regions if settings.trend else 0,
        "n_usual_errors": settings.max_regions if settings.trend else 1,
        # The scan takes two blocks of LANES fields at a time, so it may read and write past the last field.
        "index_stride": n * (1 + config["own_metrics"]) * (padded(max_fields) + LANES),
        "n_distances": max_fields + 2 * LANES,
        "n_field_errors": config["MAX_SCORED"] * k,
        "n_totals": max(k * LANES, settings.max_projections),
        # Rows are eliminated four at a time, which takes three spare ones, and a last row holds the factors.
        "system_size": (n + k + 4) * n * config["N_CANDIDATES"],
        "n_fits": min(settings.max_active, max_fields) if config["learn_metric"] else 1,
        # A Fit's head, features, gains and errors.
        "fit_stride": LANES + 2 * padded(n_features) + padded(k // n_tables),
        # A NeighbourList's head, anchor and scale, and its members, of which two fit in a double.
        "list_stride": LANES + 2 * padded(n) + padded(max_fields // 2 + 1),
    }


class Record:
    """Arrays laid one after another, each starting on a vector boundary."""

    def __init__(self, table: Iterable[Declared], config: Mapping[str, Any]) -> None:
        self.declared: dict[str, Declared] = {}  # those that this model has
        self.offsets: dict[str, int] = {}  # of all, in doubles
        self._shapes: dict[str, tuple[tuple[int, ...], int]] = {}  # as stored, and a row without padding
        self.size = 0
        for array in table:
            self.offsets[array.name] = ABSENT
            if all(config[condition] for condition in array.when.split()):
                *rows, length = _shape(array, config)
                is_padded = array.is_padded and array.ctype not in MEMBERS
                stored = (*rows, padded(length) if is_padded else length)
                self.declared[array.name], self._shapes[array.name] = array, (stored, length)
                self.offsets[array.name] = self.size
                self.size += padded(math.prod(stored))

    def views(self, memory: Array) -> dict[str, Array]:
        """The arrays of the records that lie along the last axis of `memory`.

        A struct gives a view for each member, called `array.member`, or just `member` for a record's head.
        """
        views: dict[str, Array] = {}
        for name, (stored, length) in self._shapes.items():
            start = self.offsets[name]
            block = memory[..., start : start + math.prod(stored)].reshape(memory.shape[:-1] + stored)
            if members := MEMBERS.get(self.declared[name].ctype):
                prefix = "" if name == "head" else f"{name}."
                views |= {prefix + member: block[..., i] for i, member in enumerate(members)}
            else:
                views[name] = block[..., :length]
        return views

    def addresses(self, memory: Array) -> dict[str, int]:
        """Of each array of the one record in `memory`; a null pointer for those that it does not have."""
        start = memory.ctypes.data
        return {
            name: 0 if at == ABSENT else start + at * memory.itemsize for name, at in self.offsets.items()
        }


def _shape(array: Declared, config: Mapping[str, Any]) -> list[int]:
    shape: list[int] = []
    for word in array.shape.split():
        size = int(word) if word.isdigit() else config[word]
        shape += size if isinstance(size, tuple) else [size]
    return [*shape, len(MEMBERS[array.ctype])] if array.ctype in MEMBERS else shape


def group(views: Mapping[str, Array], name: str) -> dict[str, Array]:
    """The views called `name.member`, by member."""
    prefix = f"{name}."
    return {key.removeprefix(prefix): view for key, view in views.items() if key.startswith(prefix)}


def allocate(record: Record) -> Array:
    """Zeros that start on a cache line, with every page already touched."""
    memory = np.empty(record.size + LANES)
    memory.fill(0)
    skip = -memory.ctypes.data // memory.itemsize % LANES
    return memory[skip : skip + record.size]


class Arena:
    """A model's whole state: its own arrays, then the regions' records, then each table's fields'."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.config = configure(settings)
        self.field = Record(arrays.FIELD, self.config)
        self.region = Record(arrays.REGION, self.config)
        self.model = Record(arrays.MODEL + arrays.RECORDS, self.config)
        # The model has one for Python and one for native code.
        self.scratch = Record(arrays.SCRATCH, self.config)
        self.nbytes = 8 * (self.model.size + 2 * self.scratch.size)
        if self.nbytes > MAX_BYTES:
            raise ValueError(
                f"this model would take {self.nbytes / 2**30:.1f} GiB, over the limit of {MAX_BYTES >> 30}; "
                "lower max_fields" + (" or max_regions" if settings.trend else "")
            )
        self.memory = allocate(self.model)
        self.arrays = self.model.views(self.memory)
        self.stream = group(self.arrays, "stream")
        self.tables = group(self.arrays, "tables")
        self._start()

    def _start(self) -> None:
        """Fill in what follows from the settings. The engine starts each stage at the first sample."""
        self.arrays["step_width"][:] = self.settings.step_width
        scale = self.arrays["given_scale"]
        scale[:] = self.settings.input_scale or 0
        np.divide(1, scale, out=self.arrays["inverse_scale"], where=scale > 0)
        self.arrays["metric_scale"][:] = self.arrays["inverse_scale"]
        self.arrays["relevance"][:] = 1
        metric = np.array(self.settings.metric)
        if self.config["full_metric"] and metric.ndim == 1:
            metric = np.diag(metric)
        self.arrays["first_metric"][:] = metric
        self.arrays["first_root"][:] = metric_root(metric) if metric.ndim == 2 else np.sqrt(metric)
        if self.settings.trend:
            terms = np.array(trend_terms(self.settings))
            self.arrays["trend_terms"].view(np.intp)[:] = terms.ravel()
            ridges = (CONSTANT_RIDGE, self.settings.trend_ridge, self.settings.product_ridge)
            self.arrays["trend_prior"][:] = 1 / np.take(ridges, np.count_nonzero(terms, axis=1))
            self.arrays["region_metric"][:] = (scale / self.settings.region_radius) ** 2

    def fields(self, table: int) -> dict[str, Array]:
        """Views of a table's fields in use, with one row for each field."""
        return self.field.views(self.arrays["records"][table, : int(self.tables["n_fields"][table])])

    def regions(self) -> dict[str, Array]:
        """Views of the trend's regions in use, with one row for each region."""
        return self.region.views(self.arrays["regions"][: int(self.arrays["n_regions"][0])])

    def copy_from(self, other: "Arena") -> None:
        """Take the state of an arena with the same settings, touching only the records in use."""
        end = self.model.offsets["regions"] + int(other.arrays["n_regions"][0]) * self.region.size
        self.memory[:end] = other.memory[:end]
        for table, n_fields in enumerate(self.tables["n_fields"].astype(int)):
            self.arrays["records"][table, :n_fields] = other.arrays["records"][table, :n_fields]
