"""The learner's settings: their types, defaults, legal ranges and plain (JSON) form (docs/learner.md)."""

import dataclasses
import difflib
import json
import math
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypedDict, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import ArrayLike, NDArray

# These limits, and those of COUNTS, are far beyond any use, and keep a slip or a damaged file from filling the memory.
MAX_SIZE = 4096  # inputs or outputs
MAX_LABEL = 1000
MAX_METADATA = 1_000_000  # characters of JSON
MAX_TREND_TERMS = 2048  # a region's covariance then takes 32 MiB
LARGEST_VALUE = 1e30  # as in state.pxd

# Like the defaults in `Settings`, the next ones were set by trial on the recordings of docs/benchmarks.md and on
# simulated arms.
# A region's radius, as the inputs' root mean square distance in input scales. With more, one region spans places
# that are worked in at different times, and work in one spoils the other.
REGION_SCALES = 1.5
MOST_RLS_INPUTS = 40  # near here projections, whose cost is linear in the inputs, become twice as fast
METRIC_TRACE = 6.3  # D = 0.3 for a seven-joint arm's 21 inputs. More fits finer detail, with more fields.
CUTOFF_OVER_W_GEN = 0.6  # less lets more fields learn each sample, which takes longer and blurs them
LEAST_W_PRUNE = 0.8  # less prunes neighbours that still differ
USUAL_PROJECTIONS = 6  # more fit more directions, and each takes memory in every field


class LWPRSettings(TypedDict, total=False):
    """The keywords of `lwpr_c.LWPR`, whose docstring describes each, for editors and type checkers."""

    local: Literal["auto", "rls", "pls"]
    input_scale: ArrayLike | None
    width: ArrayLike | None
    metric: ArrayLike | None
    learn_metric: Literal["auto", "off", "narrow", "diagonal", "full"]
    step_width: ArrayLike | None
    kernel: Literal["gaussian", "bisquare"]
    max_fields: int
    max_active: int
    lists_from: int
    w_gen: float
    w_prune: float | None
    cutoff: float | None
    blend: Literal["smooth", "reference"]
    extrapolation: float
    forgetting_start: float
    forgetting_end: float
    forgetting_anneal: float
    adaptive: bool
    change_caution: float
    ridge: float | None
    max_projections: int | None
    add_threshold: float
    metric_rate: float
    meta_rate: float
    penalty: float
    trend: bool | Sequence[Sequence[int]] | NDArray[np.integer]
    trend_ridge: float
    product_ridge: float
    region_radius: ArrayLike | None
    max_regions: int
    label: str
    metadata: dict[str, Any] | None


KEYWORDS = get_type_hints(LWPRSettings)
CHOICES = {name: get_args(kind) for name, kind in KEYWORDS.items() if get_origin(kind) is Literal}
COUNTS = {
    "n_inputs": MAX_SIZE,
    "n_outputs": MAX_SIZE,
    "max_fields": 1_000_000,
    "max_regions": 1000,
    "max_active": 1_000_000,
    "lists_from": 10_000_000,
    "max_projections": MAX_SIZE,
}
RANGES = {
    "w_gen": (1e-12, 0.999),
    "w_prune": (0.01, 1),
    "cutoff": (0, 0.999),
    "extrapolation": (0, math.inf),
    "forgetting_start": (0.5, 1),
    "forgetting_end": (0.5, 1),
    "forgetting_anneal": (0, 1),
    "ridge": (1e-12, 1e12),
    "trend_ridge": (1e-6, 1e12),
    "product_ridge": (1e-6, 1e12),
    "change_caution": (0, 100),
    "add_threshold": (0, 1),
    "metric_rate": (0, 1e3),
    "meta_rate": (0, 1),
    "penalty": (0, 1e6),
}


@dataclass(frozen=True)
class Settings:
    """Make these with `resolve`, which checks them and fills in the defaults that depend on others."""

    n_inputs: int
    n_outputs: int
    local: str = "auto"
    input_scale: list[float] | None = None  # None: from the stream
    metric: Any = None  # on scaled inputs: a diagonal or a matrix
    step_width: Any = None
    kernel: str = "gaussian"
    max_fields: int = 500
    max_active: int = 32
    lists_from: int = 2000
    w_gen: float = 0.3
    w_prune: Any = None
    cutoff: Any = None
    blend: str = "smooth"
    extrapolation: float = 0.15
    forgetting_start: float = 0.9998
    forgetting_end: float = 0.99999
    forgetting_anneal: float = 0.9999
    adaptive: bool = True
    change_caution: float = 4.0
    ridge: float | None = None  # None: a mix of candidates
    trend: Any = False  # True, or the pairs of inputs whose products it also has
    trend_ridge: float = 10.0
    product_ridge: float = 150.0
    region_radius: Any = None  # of the trend, in input units
    max_regions: int = 16
    max_projections: Any = None
    add_threshold: float = 0.9
    learn_metric: Any = None
    metric_rate: float = 1.0
    meta_rate: float = 0.0
    penalty: float = 1e-7
    label: str = ""  # what the model is of; the learner only stores it
    metadata: dict[str, Any] = dataclasses.field(default_factory=dict)  # the same, for programs

    def keywords(self) -> dict[str, Any]:
        return dataclasses.asdict(self)


def resolve(n_inputs: int, n_outputs: int, keywords: Mapping[str, Any]) -> Settings:
    """Check the constructor's arguments and fill in the rest."""
    given = {name: value for name, value in keywords.items() if value is not None}
    given |= {"n_inputs": n_inputs, "n_outputs": n_outputs}
    width = given.pop("width", None)
    given = {name: _checked(name, value) for name, value in given.items()}
    n_inputs = given["n_inputs"]

    if given.get("local", "auto") == "auto":
        given["local"] = "rls" if n_inputs <= MOST_RLS_INPUTS else "pls"
    if given.get("blend") == "reference" and given["local"] != "pls":
        raise ValueError('blend="reference" needs local="pls"')
    if width is not None:
        given |= _from_width(width, given, n_inputs)
    if "input_scale" in given:
        given["input_scale"] = _input_scale(given["input_scale"], n_inputs).tolist()
    given["step_width"] = _step_width(given, n_inputs).tolist()
    untuned = "auto" if given["local"] == "rls" else "narrow"
    given.setdefault("learn_metric", "off" if "metric" in given else untuned)
    given["metric"] = _metric(given.get("metric", default_metric(n_inputs)), n_inputs).tolist()
    given["max_projections"] = min(given.get("max_projections", USUAL_PROJECTIONS), n_inputs)
    w_gen = given.get("w_gen", Settings.w_gen)
    if given.setdefault("cutoff", CUTOFF_OVER_W_GEN * w_gen) >= w_gen:
        raise ValueError(f"cutoff must be below w_gen ({w_gen}), or samples between fields would be lost")
    # Midway between two new neighbours, both have an activation of up to w_gen ** (1 / 4).
    if given.setdefault("w_prune", max(LEAST_W_PRUNE, w_gen ** (1 / 6))) <= w_gen:
        raise ValueError(f"w_prune must be above w_gen ({w_gen}), or new fields would be pruned at once")
    given["trend"] = _trend(given, n_inputs)
    given["region_radius"] = _region_radius(given, n_inputs).tolist() if given["trend"] else None
    settings = Settings(**given)
    if len(trend_terms(settings)) > MAX_TREND_TERMS:
        raise ValueError(
            f"a trend may have at most {MAX_TREND_TERMS} terms, counting the inputs and their steps"
        )
    return settings


def with_metadata(settings: Settings, metadata: Mapping[str, Any]) -> Settings:
    return dataclasses.replace(settings, metadata=_metadata(metadata))


def _metadata(value: Any) -> dict[str, Any]:
    """A copy, as a model file would give it back."""
    try:
        text = json.dumps(value, allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"metadata must be a dictionary that JSON can hold: {error}") from None
    if not isinstance(value, dict) or len(text) > MAX_METADATA:
        raise ValueError(f"metadata must be a dictionary of at most {MAX_METADATA:,} characters as JSON")
    return dict(json.loads(text))


def trend_terms(settings: Settings) -> list[tuple[int, int]]:
    """Each is the product of two factors: 0 is the constant, then come the inputs, and then their steps."""
    if not settings.trend:
        return []
    n = settings.n_inputs
    singles = [*range(1 + n), *(1 + n + i for i, width in enumerate(settings.step_width) if width)]
    pairs = [] if settings.trend is True else settings.trend
    return [(0, factor) for factor in singles] + [(1 + i, 1 + j) for i, j in pairs]


def default_metric(n_inputs: int) -> float:
    """Few inputs afford narrow fields; many need wide ones, or the table would fill with lone samples."""
    return METRIC_TRACE / n_inputs


def _checked(name: str, value: Any) -> Any:
    if name in CHOICES:
        if not isinstance(value, str) or value.lower() not in CHOICES[name]:
            raise ValueError(f"{name} must be one of {', '.join(CHOICES[name])}, not {value!r}")
        return value.lower()
    if name in COUNTS:
        if not isinstance(value, numbers.Integral) or not 1 <= int(value) <= COUNTS[name]:
            raise ValueError(f"{name} must be a whole number from 1 to {COUNTS[name]}, not {value!r}")
        return int(value)
    if name in RANGES:
        low, high = RANGES[name]
        if not isinstance(value, numbers.Real) or not low <= value <= high:  # type: ignore[operator]
            raise ValueError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")
        return float(value)
    if name == "label":
        if not isinstance(value, str) or len(value) > MAX_LABEL:
            raise ValueError(f"label must be text of at most {MAX_LABEL} characters")
        return value
    if name == "metadata":
        return _metadata(value)
    if name == "adaptive":
        if not isinstance(value, bool | np.bool_):
            raise ValueError(f"adaptive must be True or False, not {value!r}")
        return bool(value)
    if name not in KEYWORDS:
        hint = "".join(f"; did you mean {match!r}?" for match in difflib.get_close_matches(name, KEYWORDS, 1))
        raise ValueError(f"there is no setting {name!r}{hint}")
    return value


def _per_input(name: str, value: Any, n_inputs: int, *, matrix: bool = False) -> NDArray[np.float64]:
    try:
        array = np.array(value, dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"{name} must be numbers, not {value!r}") from None
    if array.ndim == 0:
        return np.full(n_inputs, array)
    if array.shape != (n_inputs,) and not (matrix and array.shape == (n_inputs, n_inputs)):
        raise ValueError(f"{name} must be one number or one for each of {n_inputs} inputs, not {array.shape}")
    return array


def _are_spreads(values: NDArray[np.float64]) -> bool:
    """Whether each is 0, or a size that the engines can divide by."""
    return bool(np.all((values == 0) | ((values >= 1e-30) & (values <= LARGEST_VALUE))))


def _input_scale(value: Any, n_inputs: int) -> NDArray[np.float64]:
    scale = _per_input("input_scale", value, n_inputs)
    if not _are_spreads(scale):
        raise ValueError(
            "input_scale must be positive (1e-30 to 1e30), or 0 for an input to scale from the stream"
        )
    return scale


def _step_width(given: Mapping[str, Any], n_inputs: int) -> NDArray[np.float64]:
    width = _per_input("step_width", given.get("step_width", 0), n_inputs)
    if not _are_spreads(width):
        raise ValueError("step_width must be positive, or 0 for an input with no step")
    if np.any((width > 0) & (np.array(given.get("input_scale", 0)) == 0)):
        raise ValueError("an input with a step_width needs an input_scale, which sets the step's height")
    return width


def _trend(given: Mapping[str, Any], n_inputs: int) -> bool | list[list[int]]:
    trend = np.array(given.get("trend", False), dtype=object)
    if trend.ndim == 0 and trend.item() is False:
        return False
    if 0 in given.get("input_scale", [0]):
        raise ValueError(
            "a trend needs an input_scale for every input, since its ridges are on scaled inputs"
        )
    if trend.size == 0 or (trend.ndim == 0 and trend.item() is True):
        return True
    if trend.shape[1:] != (2,) or not all(
        isinstance(i, numbers.Integral) and int(i) in range(n_inputs) for i in trend.flat
    ):
        raise ValueError(f"trend must be True, False, or pairs of inputs numbered from 0 to {n_inputs - 1}")
    return [[int(i), int(j)] for i, j in trend]


def _region_radius(given: Mapping[str, Any], n_inputs: int) -> NDArray[np.float64]:
    scale = np.array(given["input_scale"])
    usual = REGION_SCALES * math.sqrt(n_inputs) * scale
    radius = _per_input("region_radius", given.get("region_radius", usual), n_inputs)
    if not np.all(radius >= 1e-6 * scale):
        raise ValueError("region_radius must be at least a millionth of input_scale, or inf to span an input")
    return radius


def _from_width(width: Any, given: Mapping[str, Any], n_inputs: int) -> dict[str, Any]:
    """A width is a standard deviation in the input's units; infinity lets the fields span that input."""
    if "metric" in given:
        raise ValueError("give width or metric, not both")
    width = _per_input("width", width, n_inputs)
    if not np.all(width > 0):
        raise ValueError("width must be positive")
    scale = _input_scale(given.get("input_scale", 0), n_inputs)
    scale = np.where((scale == 0) & np.isfinite(width), width, scale)
    return {"input_scale": scale, "metric": (scale / width) ** 2}


def _metric(value: Any, n_inputs: int) -> NDArray[np.float64]:
    metric = _per_input("metric", value, n_inputs, matrix=True)
    diagonal = metric if metric.ndim == 1 else np.diag(metric)
    if not (np.all(np.abs(metric) <= 1e20) and np.all(diagonal >= 0)):
        raise ValueError("metric must be finite, with no negative number on its diagonal")
    if metric.ndim == 2:
        metric_root(metric)
    return metric


def metric_root(metric: NDArray[np.float64]) -> NDArray[np.float64]:
    """The upper triangular M with M'M = metric, zero wherever the metric's diagonal is."""
    used = np.ix_(*[np.diag(metric) > 0] * 2)
    root = np.zeros_like(metric)
    try:
        root[used] = np.linalg.cholesky(metric[used]).T
        if np.allclose(root.T @ root, metric, rtol=1e-6, atol=1e-9 * metric.max()):
            return root
    except np.linalg.LinAlgError:
        pass
    raise ValueError("metric must be symmetric and positive definite, apart from rows and columns of zeros")
