"""Learns the head's orientation as a function of its joint angles, as in §4 of Santos (2009)."""

import os
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

import lwpr_c
from hil_calib.pairing import MAX_GAP_S, StreamPairer
from hil_calib.rotation import Floats, finite_array, nearest_rotation, skew_vector

# The entries are products of sines and cosines on any robot, so one width in radians suits all.
DEFAULTS: dict[str, Any] = {
    "local": "rls",
    "input_scale": 1.0,
    "width": 0.38,  # Wider fields miss the curvature, and narrower ones average less of the noise away.
    "learn_metric": "narrow",
    "w_gen": 0.45,  # Fields overlap much, so that their blend and its derivative are smooth.
    "cutoff": 0.005,  # A field that drops out at this weight leaves hardly a step.
    "ridge": 0.001,  # All the angles matter, so the slopes should hardly be shrunk.
    "max_active": 64,  # With this overlap, many fields in three dimensions reach one point.
    "max_fields": 1500,  # Room for a neck's whole range, and for fields that narrow.
}


class OrientationMap:
    """Receptive-field weighted regression from a neck's angles to nine entries, projected onto a rotation.

    Methods take one sample or a stack.

    Parameters
    ----------
    n_joints : int, default 3
    imu_delay_s : float, default 0
        For `update_streams`: how much later an orientation is stamped than it was true.
    max_gap_s : float, default 0.1
        For `update_streams`: an IMU sample is dropped if the encoder samples around it are further apart.
    **settings
        Settings of `lwpr_c.LWPR`, which replace the map's own.

    Attributes
    ----------
    model : lwpr_c.LWPR
    pairer : StreamPairer
    """

    def __init__(
        self, n_joints: int = 3, *, imu_delay_s: float = 0.0, max_gap_s: float = MAX_GAP_S, **settings: Any
    ) -> None:
        defaults = {
            name: value for name, value in DEFAULTS.items() if name != "width" or "metric" not in settings
        }
        self.model = lwpr_c.LWPR(n_joints, 9, **(defaults | settings))
        self.pairer = StreamPairer(imu_delay_s, max_gap_s, n_joints)

    def update(self, angles_rad: ArrayLike, rotation: ArrayLike) -> None:
        """Learn measured orientations. They may be noisy: they need not be exact rotations."""
        angles = finite_array(angles_rad, (self.model.n_inputs,), "the angles")
        matrices = finite_array(rotation, (3, 3), "the rotation")
        if angles.shape[:-1] != matrices.shape[:-2]:
            raise ValueError(f"angles of shape {angles.shape} do not pair with rotations of {matrices.shape}")
        self.model.update(angles.reshape(-1, angles.shape[-1]), matrices.reshape(-1, 9))

    def update_streams(
        self, encoder_times_s: ArrayLike, angles_rad: ArrayLike, imu_times_s: ArrayLike, rotations: ArrayLike
    ) -> int:
        """Learn from unsynchronised streams, whole or in pieces. Return how many IMU samples were learned."""
        angles, matrices = self.pairer.pair(encoder_times_s, angles_rad, imu_times_s, rotations)
        self.update(angles, matrices)
        return len(angles)

    def predict(self, angles_rad: ArrayLike) -> Floats:
        """A proper rotation for each set of angles: the identity, before anything is learned."""
        return nearest_rotation(self._unprojected(angles_rad))

    def jacobian(self, angles_rad: ArrayLike) -> Floats:
        """The derivative of `predict`: row × column × joint."""
        rotation, turns = self._turns(angles_rad)
        generators = np.cross(np.eye(3), turns.mT[..., None, :])  # joint × row × column
        return np.moveaxis(rotation[..., None, :, :] @ generators, -3, -1)

    def angular_jacobian(self, angles_rad: ArrayLike) -> Floats:
        """The matrix that takes joint rates to angular velocity, in the turning frame's own axes."""
        return self._turns(angles_rad)[1]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the learner's own model file. Samples that still wait for a pair are not in it."""
        self.model.save(path)

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], *, imu_delay_s: float = 0.0, max_gap_s: float = MAX_GAP_S
    ) -> Self:
        model = lwpr_c.load(path)
        if model.n_outputs != 9:
            raise ValueError(
                f"{path} maps {model.n_inputs} inputs to {model.n_outputs}, not angles to 9 entries"
            )
        chart = cls(model.n_inputs, imu_delay_s=imu_delay_s, max_gap_s=max_gap_s, max_fields=1)
        chart.model = model
        return chart

    def _unprojected(self, angles_rad: ArrayLike) -> Floats:
        angles = finite_array(angles_rad, (self.model.n_inputs,), "the angles")
        return self.model.predict(angles.reshape(-1, angles.shape[-1])).reshape(*angles.shape[:-1], 3, 3)

    def _turns(self, angles_rad: ArrayLike) -> tuple[Floats, Floats]:
        """With M = R S and S symmetric, a change dM turns R by ω: (tr(S) I − S) ω = 2 skew_vector(Rᵀ dM)."""
        matrix = self._unprojected(angles_rad)
        rotation = nearest_rotation(matrix)
        n_joints = self.model.n_inputs
        slopes = self.model.jacobian(np.reshape(angles_rad, (-1, n_joints))).reshape(*matrix.shape, n_joints)
        stretch = rotation.mT @ matrix
        stiffness = np.linalg.trace(stretch)[..., None, None] * np.eye(3) - stretch
        torques = 2 * skew_vector(rotation.mT[..., None, :, :] @ np.moveaxis(slopes, -1, -3))
        return rotation, np.linalg.pinv(stiffness) @ torques.mT
