"""The two kinds of model that a run can go on from, and how their files are told apart."""

from pathlib import Path

import lwpr_c
from hil.dynamics import Dynamics
from lwpr_c import LWPR

Model = LWPR | Dynamics
ZIP_MAGIC = b"PK\x03\x04"


def is_dynamics_file(start: bytes) -> bool:
    """By its first 64 bytes: a ZIP archive, whose first member is the header."""
    return start.startswith(ZIP_MAGIC) and b"header.npy" in start


def load_model(path: Path) -> Model:
    if path.is_file():  # A pipe can be read only once.
        with path.open("rb") as file:
            if file.read(len(ZIP_MAGIC)) == ZIP_MAGIC:
                return Dynamics.load(path)
    return lwpr_c.load(path)
