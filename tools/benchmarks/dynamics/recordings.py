"""The recordings that come with a model file, and how a prediction of one is scored."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from hil_tools.identification.scoring import Floats, evenly, filtered, inside


class Recording(NamedTuple):
    model: Path
    joints: list[str]
    times_s: Floats
    positions: Floats
    torques: Floats
    velocities: Floats | None

    @property
    def rows(self) -> tuple[Floats, Floats, Floats, Floats | None]:
        """As `learn` and `contacts` take them."""
        return self.times_s, self.positions, self.torques, self.velocities

    @property
    def motion(self) -> tuple[Floats, Floats, Floats | None]:
        """As `predict` takes it."""
        return self.times_s, self.positions, self.velocities

    def between(self, start_s: float, end_s: float = np.inf) -> "Recording":
        kept = (self.times_s >= start_s) & (self.times_s < end_s)
        times_s, positions, torques = (values[kept] for values in self.rows[:3])
        velocities = None if self.velocities is None else self.velocities[kept]
        return Recording(self.model, self.joints, times_s, positions, torques, velocities)


def read(shared: Path, name: str) -> Recording:
    """`name` is the robot's folder and the file's stem, such as ur10e/train."""
    path = shared / "robots" / f"{name}.npz"
    with np.load(path) as file:
        columns = (file[key].astype(float) for key in ("time", "position", "effort"))
        return Recording(path.with_name("robot.urdf"), file["name"].tolist(), *columns, file.get("velocity"))


def errors(recording: Recording, predicted: Floats) -> Floats:
    """Resampled evenly, low-passed, and without the ends."""
    return filtered(recording.times_s, predicted - recording.torques)[1]


def rms_error(recording: Recording, predicted: Floats) -> float:
    return float(np.sqrt(np.mean(errors(recording, predicted) ** 2)))


def coverage(recording: Recording, predicted: Floats, deviations: Floats, n_deviations: float) -> float:
    """The share of those errors that lie within so many standard deviations."""
    even_s, bounds = evenly(recording.times_s, n_deviations * deviations)
    return float(np.mean(np.abs(errors(recording, predicted)) <= bounds[inside(even_s)]))
