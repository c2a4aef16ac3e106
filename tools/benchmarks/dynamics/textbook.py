"""The textbook fit on Pinocchio's regressor, solved directly, so that it shares no numerics with what it judges."""

from itertools import product

import numpy as np
import pinocchio

from benchmarks.dynamics.recordings import Recording, rms_error
from hil_tools.identification.scoring import Floats, evenly, inside, low_pass
from hil_tools.identification.textbook import DERIVATIVE_CUTOFF_HZ, FRICTION_WIDTHS_RAD_S, RIDGES


class Regression:
    """One recording, resampled evenly. Each joint has a rotor inertia, viscous and dry friction, and an offset."""

    def __init__(self, recording: Recording) -> None:
        model = pinocchio.buildModelFromUrdf(str(recording.model))
        if list(model.names)[1:] != recording.joints:
            raise ValueError(f"{recording.model} has other joints than the recording, or in another order")
        times_s, positions = evenly(recording.times_s, recording.positions)
        if recording.velocities is None:
            velocities = low_pass(times_s, np.gradient(positions, times_s, axis=0), DERIVATIVE_CUTOFF_HZ)
        else:
            velocities = evenly(recording.times_s, recording.velocities)[1]
        accelerations = low_pass(times_s, np.gradient(velocities, times_s, axis=0), DERIVATIVE_CUTOFF_HZ)
        torques = evenly(recording.times_s, recording.torques)[1]
        self.recording = Recording(recording.model, recording.joints, times_s, positions, torques, velocities)
        self.velocities, self.accelerations = velocities, accelerations
        data = model.createData()
        states = zip(positions, velocities, accelerations, strict=True)
        self.links = np.array(
            [pinocchio.computeJointTorqueRegressor(model, data, *state).copy() for state in states]
        )
        inertials = [inertia.toDynamicParameters() for inertia in model.inertias[1:]]
        self.nominal = np.append(inertials, np.zeros(4 * model.nv))

    def regressor(self, width_rad_s: float) -> Floats:
        friction = np.tanh(self.velocities / width_rad_s)
        terms = (self.accelerations, self.velocities, friction, np.ones_like(friction))
        return np.dstack([self.links, *(term[:, :, None] * np.eye(term.shape[1]) for term in terms)])

    def fit(self, ridge: float, width_rad_s: float) -> Floats:
        times_s, count = self.recording.times_s, len(self.nominal)
        regressor = low_pass(times_s, self.regressor(width_rad_s))[inside(times_s)].reshape(-1, count)
        left = low_pass(times_s, self.recording.torques)[inside(times_s)].ravel() - regressor @ self.nominal
        system = regressor.T @ regressor / len(left) + ridge * np.eye(count)
        return np.asarray(self.nominal + np.linalg.solve(system, regressor.T @ left / len(left)))


def textbook_error(train: Recording, test: Recording) -> float:
    """The best of nine settings, chosen with the answers in view."""
    fitted, tested = Regression(train), Regression(test)
    return min(
        rms_error(tested.recording, tested.regressor(width) @ fitted.fit(ridge, width))
        for ridge, width in product(RIDGES, FRICTION_WIDTHS_RAD_S)
    )
