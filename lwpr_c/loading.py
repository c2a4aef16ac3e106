"""Reading a model from a file of any kind that we know."""

import os
from pathlib import Path

from lwpr_c import model_file
from lwpr_c.model import LWPR


def load(path: str | os.PathLike[str], *, isa: str | None = None) -> LWPR:
    """Read a model file."""
    try:
        return from_bytes(Path(path).read_bytes(), isa=isa)
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None


def from_bytes(data: bytes, *, isa: str | None = None) -> LWPR:
    """As `load`, from a file's contents."""
    if not data.startswith(model_file.MAGIC):
        raise ValueError("this is not a model file")
    arena = model_file.decode(data)
    return LWPR(arena.settings.n_inputs, arena.settings.n_outputs, isa=isa, _arena=arena)
