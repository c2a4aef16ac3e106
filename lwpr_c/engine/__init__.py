"""The learner's numerics, compiled once for each instruction set and chosen at run time."""

import importlib
import os

from lwpr_c.engine.cpu import instruction_sets

__all__ = ["choose_isa", "instruction_sets", "load_engine"]


def choose_isa(isa: str | None) -> str:
    """The given instruction set, else the one that LWPR_C_ISA names, else the processor's best."""
    available = instruction_sets()
    isa = isa or os.environ.get("LWPR_C_ISA") or available[0]
    if isa not in available:
        raise ValueError(f"instruction set {isa!r} is not among this processor's: {', '.join(available)}")
    return isa


def load_engine(isa: str) -> object:
    """A capsule that holds the `Engine` of interface.pxd."""
    return importlib.import_module(f"{__name__}.{isa}").capsule
