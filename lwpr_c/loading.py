"""Reading a model from a file of any kind that we know."""

import os
from pathlib import Path

from lwpr_c import model_file
from lwpr_c.layout import MAX_BYTES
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
            if not (start.startswith((model_file.MAGIC, binary.MAGIC)) or xml_text.is_xml(start)):
                raise ValueError("this is not a model file")
            if os.fstat(file.fileno()).st_size > MAX_BYTES:
                raise ValueError(f"the file is over the limit of {MAX_BYTES >> 30} GiB")
            return from_bytes(start + file.read(), max_fields=max_fields, isa=isa)
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None


def from_bytes(data: bytes, *, max_fields: int | None = None, isa: str | None = None) -> LWPR:
    """As `load`, from a file's contents."""
    if data.startswith(model_file.MAGIC):
        arena = model_file.decode(data)
        if max_fields not in (None, arena.settings.max_fields):
            raise ValueError(
                f"the model was made with max_fields={arena.settings.max_fields}, which is fixed"
            )
    elif data.startswith(binary.MAGIC):
        arena = convert.to_arena(binary.parse(data), max_fields)
    elif xml_text.is_xml(data):
        arena = convert.to_arena(xml_text.parse(data), max_fields)
    else:
        raise ValueError("this is not a model file")
    return LWPR(arena.settings.n_inputs, arena.settings.n_outputs, isa=isa, _arena=arena)
