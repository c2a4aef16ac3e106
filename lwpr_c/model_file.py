"""The model file: a JSON header, named arrays of doubles, and a checksum (docs/model-files.md)."""

import hashlib
import io
import json
import struct

import numpy as np

from lwpr_c.layout import Arena, Array, Record
from lwpr_c.migrations import VERSION, Contents, migrate
from lwpr_c.settings import resolve

MAGIC = b"\x89LWPRHIL"
PREFIX = struct.Struct("<8sII")  # magic, version, bytes in the header
CHECKSUM_BYTES = 32
MAX_COUNT = 2**53  # A double holds every whole number up to this.

# The names below are the last parts of the arrays' names.
# A model without one of these would predict nonsense, so no file may lack them.
ESSENTIAL = (
    *("n_fields", "centre", "metric", "metric_scale", "mean_x", "mean_y", "slope", "blend_weight"),
    *("inverse_scale", "lowest", "highest", "n_regions", "trend_origin", "region_centre", "coefficients"),
    *("line_mean_x", "line_mean_y", "line_slope", "line_share"),
)
# The engines take roots of these, or divide by sums with them.
NEVER_NEGATIVE = (
    *("variance", "relevance", "count", "squares", "line_share", "independent_weight"),
    *("weight", "blend_weight", "error", "forgetting"),
)
# Samples end at 1e30, so nothing comes near this but what is divided by a spread, which may be tiny:
# the arrays in QUOTIENTS, and the members of the projections.
LARGEST = 1e200
QUOTIENTS = ("precision", "mix_errors", "share_errors", "error", "cost", "error_trace", "curvature", "factor")


def encode(arena: Arena) -> bytes:
    return pack(Contents(arena.settings.keywords(), _model_arrays(arena) | _record_arrays(arena)))


def decode(data: bytes) -> Arena:
    """Raises ValueError for anything but a whole, consistent model."""
    try:
        contents = unpack(data)
        keywords = contents.settings
        arena = Arena(resolve(keywords.pop("n_inputs"), keywords.pop("n_outputs"), keywords))
        _check_values(contents.arrays)
        _fill(_model_arrays(arena), contents.arrays)
        _check_counts(arena)
        _fill(_record_arrays(arena), contents.arrays)
    except (LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError(f"the model file's header is malformed: {error!r}") from None
    _check_fields(arena)
    return arena


def pack(contents: Contents) -> bytes:
    """The bytes of a file in the present format."""
    shapes = {name: array.shape for name, array in contents.arrays.items()}
    header = json.dumps({"settings": contents.settings, "arrays": shapes}).encode()
    file = io.BytesIO()  # It hands its buffer over without a copy, and a model can take gigabytes.
    file.write(PREFIX.pack(MAGIC, VERSION, len(header)) + header)
    for array in contents.arrays.values():
        file.write(np.ascontiguousarray(array, "<f8").data)
    file.write(hashlib.sha256(file.getbuffer()).digest())
    return file.getvalue()


def unpack(data: bytes) -> Contents:
    """The contents of a file of any format, migrated to the present one."""
    if len(data) < PREFIX.size + CHECKSUM_BYTES:
        raise ValueError("the model file is cut short")
    _, version, header_bytes = PREFIX.unpack_from(data)
    if not 1 <= version <= VERSION:
        raise ValueError(f"the model file has format {version}, and this release reads 1 to {VERSION}")
    body = memoryview(data)[:-CHECKSUM_BYTES]
    if hashlib.sha256(body).digest() != data[-CHECKSUM_BYTES:]:
        raise ValueError("the model file is damaged or cut short: its checksum does not match")
    header = json.loads(bytes(body[PREFIX.size : PREFIX.size + header_bytes]))
    numbers = np.frombuffer(body[PREFIX.size + header_bytes :], "<f8")
    contents = Contents(dict(header["settings"]), _split(numbers, header["arrays"]))
    migrate(contents, version)
    return contents


def _saved(record: Record, views: dict[str, Array]) -> dict[str, Array]:
    unsaved = {name for name, declared in record.declared.items() if not declared.is_saved}
    return {name: view for name, view in views.items() if name.partition(".")[0] not in unsaved}


def _model_arrays(arena: Arena) -> dict[str, Array]:
    """Views of what is saved outside the records, by their names in a file."""
    arrays = _saved(arena.model, arena.arrays)
    for name, declared in arena.model.declared.items():
        if name in arrays and declared.shape == "sample_size":  # A file has no padding between the two parts.
            view = arrays.pop(name)
            arrays[f"inputs.{name}"] = view[: arena.settings.n_inputs]
            arrays[f"outputs.{name}"] = view[-arena.settings.n_outputs :]
    return arrays


def _record_arrays(arena: Arena) -> dict[str, Array]:
    """The same for the records in use. Their number follows from the counts among the model's own arrays."""
    tables = range(arena.config["n_tables"])
    groups = {f"fields{table}": _saved(arena.field, arena.fields(table)) for table in tables}
    if arena.settings.trend:
        groups["regions"] = _saved(arena.region, arena.regions())
    return {f"{group}.{name}": array for group, arrays in groups.items() for name, array in arrays.items()}


def _split(numbers: Array, shapes: dict[str, list[int]]) -> dict[str, Array]:
    if not np.isfinite(numbers).all():
        raise ValueError("the model file holds numbers that are not finite")
    ends = np.cumsum([np.prod(shape, dtype=np.int64) for shape in shapes.values()])
    parts = np.split(numbers, ends[:-1])
    return {name: part.reshape(shape) for (name, shape), part in zip(shapes.items(), parts, strict=True)}


def _member(name: str) -> str:
    return name.rpartition(".")[2]


def _check_values(stored: dict[str, Array]) -> None:
    """No stream leads to these, and the model would answer NaN."""
    for name, array in stored.items():
        if ".projections." in name:
            continue
        least, most = array.min(initial=0), array.max(initial=0)
        if _member(name) in NEVER_NEGATIVE and least < 0:
            raise ValueError(f"the model's {name} must not be negative")
        if _member(name) not in QUOTIENTS and max(-least, most) > LARGEST:
            raise ValueError(f"the model's {name} holds a number beyond {LARGEST:g}")


def _fill(arrays: dict[str, Array], stored: dict[str, Array]) -> None:
    """An array that the file lacks keeps its first value, and one that only the file has is left out."""
    for name, array in arrays.items():
        if name in stored:
            if stored[name].shape != array.shape:
                raise ValueError(f"the model file's {name} has shape {stored[name].shape}, not {array.shape}")
            array[...] = stored[name]
        elif _member(name) in ESSENTIAL:
            raise ValueError(f"the model file lacks {name}")


def _check_range(name: str, array: Array, low: float, high: float) -> None:
    if not np.all((array >= low) & (array <= high) & (array == np.floor(array))):
        raise ValueError(f"the model's {name} must be a whole number from {low} to {high}")


def _check_counts(arena: Arena) -> None:
    """The engines index memory with these."""
    for name in ("n_fields", "next_to_measure", "next_to_solve"):
        _check_range(name, arena.tables[name], 0, arena.settings.max_fields)
    if arena.config["has_line"]:
        _check_range("pivots_left", arena.arrays["line.pivots_left"], 0, arena.settings.n_inputs)
    _check_range("n_regions", arena.arrays["n_regions"], 0, arena.config["n_region_records"])
    _check_range("n_samples", arena.stream["n_samples"], 0, MAX_COUNT)


def _check_fields(arena: Arena) -> None:
    for table in range(arena.config["n_tables"]):
        fields = arena.fields(table)
        if arena.settings.local == "pls":
            _check_range("n_projections", fields["n_projections"], 1, arena.settings.max_projections)
        metric = fields["metric"]
        if np.any((metric if metric.ndim == 2 else np.diagonal(metric, axis1=1, axis2=2)) < 0):
            raise ValueError("the model has a field of negative width")
