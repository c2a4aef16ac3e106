"""Writes a frozen model as one C99 file and a header (docs/exporting.md).

The code is written by hand, in parts/. learner.py and dynamics.py choose its parts and work out its tables.
"""

from hil.dynamics import Dynamics
from hil.models import Model
from hil_tools.c_export.dynamics import dynamics_program
from hil_tools.c_export.learner import learner_program
from hil_tools.c_export.program import Program
from hil_tools.c_export.text import c_name, header_text, source_text

__all__ = ["Program", "as_program", "c_name", "header_text", "source_text"]


def as_program(model: Model) -> Program:
    return dynamics_program(model) if isinstance(model, Dynamics) else learner_program(model)
