"""The real-time loop, its guard, controllers, log and mock hardware."""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hil.check import check_rig
    from hil.dynamics import Dynamics
    from hil.faults import FaultError, FaultReport
    from hil.init import init_rig
    from hil.log.reader import Log
    from hil.models import load_model
    from hil.rig.schema import Rig
    from hil.rig_files import load_rig
    from hil.robot import Command, Robot
    from hil.runs import run_task
    from hil_drivers.cycle import Mode

__all__ = [
    "Command",
    "Dynamics",
    "FaultError",
    "FaultReport",
    "Log",
    "Mode",
    "Rig",
    "Robot",
    "check_rig",
    "cython_paths",
    "init_rig",
    "load_model",
    "load_rig",
    "run_task",
]

# Imported on first use: reading a log or a table should not wait for MuJoCo and python-can.
_HOMES = {
    "Command": "hil.robot",
    "Dynamics": "hil.dynamics",
    "FaultError": "hil.faults",
    "FaultReport": "hil.faults",
    "Log": "hil.log.reader",
    "Mode": "hil_drivers.cycle",
    "Rig": "hil.rig.schema",
    "Robot": "hil.robot",
    "load_model": "hil.models",
    "check_rig": "hil.check",
    "init_rig": "hil.init",
    "load_rig": "hil.rig_files",
    "run_task": "hil.runs",
}


def cython_paths() -> list[str]:
    """Where Cython finds our .pxd files, also in an editable installation."""
    specs = map(find_spec, ("hil", "hil_calib", "hil_drivers", "lwpr_c"))
    return sorted({str(Path(spec.origin).parents[1]) for spec in specs if spec and spec.origin})


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'hil' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
