"""The model file: a JSON header, named arrays of doubles, and a checksum (docs/model-files.md)."""

import hashlib
import io
import json
import struct

import numpy as np

from lwpr_c.layout import Arena, Array, members, model_shapes, n_tables, trend_shapes
from lwpr_c.settings import resolve

MAGIC = b"\x89LWPRHIL"
VERSION = 2  # Format 1 lacks the setting `metadata`.
PREFIX = struct.Struct("<8sII")  # magic, version, bytes in the header
CHECKSUM_BYTES = 32
# The engines take roots of these, or divide by sums with them. Names are without their group.
NEVER_NEGATIVE = (
    "variance",
    "emphasis",
    "emphasis_steps",
    "emphasis_squares",
    "weight",
    "credit",
    "error",
    "forgetting",
)
# Samples end at 1e30, so nothing comes near this but what is divided by a spread, which may be tiny.
LARGEST = 1e200
QUOTIENTS = ("precision", "mix_errors", "error", "cost", "projections", "pull", "curvature", "factor")


def _model_arrays(arena: Arena) -> dict[str, Array]:
    arrays = {
        name: arena.arrays[name] for name in model_shapes(arena.settings) if name not in ("stream", "tables")
    }
    if arena.settings.trend:
        arrays |= {name: arena.arrays[name] for name in trend_shapes(arena.settings)}
    arrays |= {f"stream.{name}": array for name, array in arena.stream.items()}
    arrays |= {f"tables.{name}": array for name, array in arena.tables.items()}
    line = arena.field.views(arena.line)
    line = members("field", line.pop("head")) | line
    if "held" in line:
        for name in ("weight", "unsolved", "mean_x", "mean_y", "moments", "slope"):
            arrays[f"line.{name}"] = line[name]
    return arrays


def _record_arrays(arena: Arena) -> dict[str, Array]:
    """Their shapes follow from the counts among the model's own arrays."""
    groups = {f"fields{table}": arena.fields(table) for table in range(n_tables(arena.settings))}
    if arena.settings.trend:
        groups["regions"] = arena.regions()
    return {f"{group}.{name}": array for group, arrays in groups.items() for name, array in arrays.items()}


def encode(arena: Arena) -> bytes:
    arrays = _model_arrays(arena) | _record_arrays(arena)
    shapes = {name: array.shape for name, array in arrays.items()}
    header = json.dumps({"settings": arena.settings.keywords(), "arrays": shapes}).encode()
    file = io.BytesIO()  # It hands its buffer over without a copy, and a model can take gigabytes.
    file.write(PREFIX.pack(MAGIC, VERSION, len(header)) + header)
    for array in arrays.values():
        file.write(np.ascontiguousarray(array, "<f8").data)
    file.write(hashlib.sha256(file.getbuffer()).digest())
    return file.getvalue()


def decode(data: bytes) -> Arena:
    """Raises ValueError for anything but a whole, consistent model."""
    if len(data) < PREFIX.size + CHECKSUM_BYTES:
        raise ValueError("the model file is cut short")
    _, version, header_bytes = PREFIX.unpack_from(data)
    if version > VERSION:
        raise ValueError(f"the model file has format {version}, and this release reads up to {VERSION}")
    body = memoryview(data)[:-CHECKSUM_BYTES]
    if hashlib.sha256(body).digest() != data[-CHECKSUM_BYTES:]:
        raise ValueError("the model file is damaged or cut short: its checksum does not match")
    try:
        header = json.loads(bytes(body[PREFIX.size : PREFIX.size + header_bytes]))
        keywords = dict(header["settings"])
        arena = Arena(resolve(keywords.pop("n_inputs"), keywords.pop("n_outputs"), keywords))
        stored = _split(np.frombuffer(body[PREFIX.size + header_bytes :], "<f8"), header["arrays"])
        _check_values(stored)
        _fill(_model_arrays(arena), stored)
        _check_counts(arena)
        _fill(_record_arrays(arena), stored)
    except (KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError(f"the model file's header is malformed: {error!r}") from None
    _check_fields(arena)
    return arena


def _split(numbers: Array, shapes: dict[str, list[int]]) -> dict[str, Array]:
    if not np.isfinite(numbers).all():
        raise ValueError("the model file holds numbers that are not finite")
    ends = np.cumsum([np.prod(shape, dtype=np.int64) for shape in shapes.values()])
    parts = np.split(numbers, ends[:-1])
    return {name: part.reshape(shape) for (name, shape), part in zip(shapes.items(), parts, strict=True)}


def _check_values(stored: dict[str, Array]) -> None:
    """No stream leads to these, and the model would answer NaN."""
    for name, array in stored.items():
        member = name.rpartition(".")[2]
        least, most = array.min(initial=0), array.max(initial=0)
        if member in NEVER_NEGATIVE and least < 0:
            raise ValueError(f"the model's {name} must not be negative")
        if member not in QUOTIENTS and max(-least, most) > LARGEST:
            raise ValueError(f"the model's {name} holds a number beyond {LARGEST:g}")


def _fill(arrays: dict[str, Array], stored: dict[str, Array]) -> None:
    for name, array in arrays.items():
        if stored[name].shape != array.shape:
            raise ValueError(f"the model file's {name} has shape {stored[name].shape}, not {array.shape}")
        array[...] = stored[name]


def _check_range(name: str, array: Array, low: float, high: float) -> None:
    if not np.all((array >= low) & (array <= high) & (array == np.floor(array))):
        raise ValueError(f"the model's {name} must be a whole number from {low} to {high}")


def _check_counts(arena: Arena) -> None:
    """The engines index memory with these."""
    for name in ("n_fields", "next_to_measure", "next_to_solve"):
        _check_range(name, arena.tables[name], 0, arena.settings.max_fields)
    _check_range("n_regions", arena.arrays["n_regions"], 0, len(arena.region_records))
    _check_range("n_samples", arena.stream["n_samples"], 0, 2**53)


def _check_fields(arena: Arena) -> None:
    for table in range(n_tables(arena.settings)):
        fields = arena.fields(table)
        if arena.settings.local == "pls":
            _check_range("n_projections", fields["n_projections"], 1, arena.settings.max_projections)
        metric = fields["metric"]
        if np.any((metric if metric.ndim == 2 else np.diagonal(metric, axis1=1, axis2=2)) < 0):
            raise ValueError("the model has a field of negative width")
