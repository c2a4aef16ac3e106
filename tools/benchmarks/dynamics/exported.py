"""How well a URDF alone predicts a real robot's torques in Pinocchio, before and after it is identified."""

from pathlib import Path

import numpy as np
import pinocchio

from benchmarks.dynamics.accuracy import PAIRS, trained
from benchmarks.dynamics.recordings import read, rms_error
from benchmarks.dynamics.textbook import Regression
from benchmarks.results import write_table
from hil_tools.identification.urdf import as_urdf

FRICTION_WIDTH_RAD_S = 0.01


def _error(urdf: bytes, test: Regression) -> float:
    model = pinocchio.buildModelFromXML(urdf.decode())
    inertials = np.ravel([inertia.toDynamicParameters() for inertia in model.inertias[1:]])
    friction = model.damping * test.velocities + model.friction * np.tanh(
        test.velocities / FRICTION_WIDTH_RAD_S
    )
    return rms_error(test.recording, test.links @ inertials + friction)


def run(shared: Path) -> None:
    rows = []
    for train, name in PAIRS:
        test = Regression(read(shared, name))
        files = test.recording.model.read_bytes(), as_urdf(trained(shared, train))
        rows.append([name, *(f"{_error(urdf, test):.3g}" for urdf in files)])
    header = ["Recording", "The published URDF", "The exported URDF"]
    write_table("dynamics-urdf", "RMS error of a URDF alone (N·m)", header, rows)
