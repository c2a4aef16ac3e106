"""Reading a model from a file of any kind that we know."""

import os
from collections.abc import Callable
from pathlib import Path

from lwpr_c import model_file
from lwpr_c.layout import MAX_BYTES, Arena
from lwpr_c.model import LWPR
from lwpr_c.reference import binary, convert, xml_text


def load(path: str | os.PathLike[str], *, max_fields: int | None = None, isa: str | None = None) -> LWPR:
    """Read one of our model files, or a binary or XML file of the reference LWPR library.

    That library has no limit on fields, so `max_fields` sets one for its files: by default, twice those
    of the fullest output and at least 500. A damaged file raises ValueError.
    """
    try:
        with Path(path).open("rb") as file:
            start = file.read(1024)
            _reader(start)  # Refuses another kind of file before all of it is read.
            if os.fstat(file.fileno()).st_size > MAX_BYTES:
                raise ValueError(f"the file is over the limit of {MAX_BYTES >> 30} GiB")
            return from_bytes(start + file.read(), max_fields=max_fields, isa=isa)
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None


def from_bytes(data: bytes, *, max_fields: int | None = None, isa: str | None = None) -> LWPR:
    """As `load`, from a file's contents."""
    arena = _reader(data)(data, max_fields)
    settings = arena.settings
    return LWPR(settings.n_inputs, settings.n_outputs, isa=isa, _arena=arena)  # type: ignore[call-arg]


def _reader(start: bytes) -> Callable[[bytes, int | None], Arena]:
    if start.startswith(model_file.MAGIC):
        return _read_ours
    if start.startswith(binary.MAGIC):
        return lambda data, max_fields: convert.to_arena(binary.parse(data), max_fields)
    if xml_text.is_xml(start):
        return lambda data, max_fields: convert.to_arena(xml_text.parse(data), max_fields)
    if start.startswith(b"PK"):
        raise ValueError(
            "this is not a model file of LWPR; if a robot learned it, open it with hil.load_model"
        )
    raise ValueError("this is not a model file")


def _read_ours(data: bytes, max_fields: int | None) -> Arena:
    arena = model_file.decode(data)
    if max_fields not in (None, arena.settings.max_fields):
        raise ValueError(f"the model was made with max_fields={arena.settings.max_fields}, which is fixed")
    return arena
