"""Stream and frozen errors on the recordings that come with no model file, as `hil fit` scores them."""

from pathlib import Path

import numpy as np

import hil
from hil_tools.fit_settings import new_model
from hil_tools.identification.scoring import Floats
from hil_tools.scoring import Score, score

FILES = ("sarcos_slow", "sarcos_fast", "wam", "baxter", "ur10")


class _Learner:
    """A row of inputs is the time, and then all positions, velocities and accelerations."""

    def __init__(self, dynamics: hil.Dynamics) -> None:
        self.dynamics = dynamics

    def predict(self, inputs: Floats) -> Floats:
        return self.dynamics.predict(inputs[:, 0], *np.hsplit(inputs[:, 1:], 3))

    def update(self, inputs: Floats, outputs: Floats) -> None:
        positions, *derivatives = np.hsplit(inputs[:, 1:], 3)
        self.dynamics.learn(inputs[:, 0], positions, outputs, *derivatives)


def _read(shared: Path, name: str) -> tuple[Floats, Floats, float]:
    with np.load(shared / "data" / f"{name}.npz") as file:
        return file["X"].astype(float), file["Y"].astype(float), float(file["rate_hz"])


def score_dynamics(shared: Path, name: str, *, fields: bool) -> Score:
    inputs, outputs, rate_hz = _read(shared, name)
    learner = _Learner(hil.Dynamics(n_joints=outputs.shape[1], fields=fields))
    return score(
        learner, np.column_stack([np.arange(len(inputs)) / rate_hz, inputs]), outputs, round(rate_hz)
    )


def score_lwpr(shared: Path, name: str) -> Score:
    inputs, outputs, rate_hz = _read(shared, name)
    return score(new_model(inputs, outputs, {}), inputs, outputs, round(rate_hz))
