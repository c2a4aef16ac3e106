"""The two kinds of model that a run can go on from, and how their files are told apart."""

import os
from pathlib import Path

import lwpr_c
from hil.dynamics import Dynamics
from lwpr_c import LWPR, model_file

Model = LWPR | Dynamics
ZIP_MAGIC = b"PK\x03\x04"


def is_model_file(start: bytes) -> bool:
    """By its first 64 bytes. That of a Dynamics is a ZIP archive, whose first member is the header."""
    return start.startswith(model_file.MAGIC) or (start.startswith(ZIP_MAGIC) and b"header.npy" in start)


def load_model(path: str | os.PathLike[str]) -> Model:
    """Open what a run saved: a `hil.Dynamics` or an `lwpr_c.LWPR`. A damaged file raises ValueError."""
    path = Path(path)
    if path.is_file():  # A pipe can be read only once.
        with path.open("rb") as file:
            if file.read(len(ZIP_MAGIC)) == ZIP_MAGIC:
                return Dynamics.load(path)
    return lwpr_c.load(path)
