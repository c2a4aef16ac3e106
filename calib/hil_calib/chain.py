"""The kinematics of a neck: hinges in a row, each about any axis.

The head's axes are the body's while every angle is zero, and z is up. "Up" is the world's vertical in the head's
axes: the last row of its orientation. Unlike the rest of an IMU's output, it does not drift and magnets do not
disturb it.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from hil_calib.rotation import Floats, finite_array, rotation_about

TILT_SWING_PAN = ((0.0, 1.0, 0.0), (1.0, 0.0, 0.0), (0.0, 0.0, 1.0))
UP = np.array([0.0, 0.0, 1.0])
# Gravity tells two axes apart by the sine of their angle. Under this, noise and play grow over fivefold.
LEAST_SINE = 0.2


class Chain:
    """`axes` has a row for each joint, from the body to the head: its direction while every angle is zero."""

    def __init__(self, axes: ArrayLike = TILT_SWING_PAN, names: Sequence[str] | None = None) -> None:
        directions = finite_array(axes, (3,), "the axes")
        lengths = np.linalg.norm(directions, axis=-1, keepdims=True)
        if directions.ndim != 2 or not len(directions) or not lengths.all():
            raise ValueError("the axes must have a row for each joint, and none may be zero")
        self.axes = directions / lengths
        by_direction = [("swing", "tilt", "pan")[index] for index in np.abs(self.axes).argmax(axis=1)]
        self.names = tuple(by_direction if names is None else names)
        if len(self.names) != len(self.axes):
            raise ValueError(f"there are {len(self.names)} names for {len(self.axes)} axes")

    def __len__(self) -> int:
        return len(self.axes)

    @property
    def pan(self) -> int | None:
        """The first of the joints that stand most nearly upright, unless all lean by over 45°."""
        heights = np.abs(self.axes[:, 2]).round(2)
        return int(heights.argmax()) if heights.max() > math.sqrt(0.5) else None

    @property
    def hides_pan(self) -> bool:
        """A first joint that stands upright turns the head as the whole body would, and gravity never shows it."""
        return math.hypot(*self.axes[0, :2]) < LEAST_SINE

    def frames(self, angles_rad: Floats) -> tuple[Floats, Floats]:
        """The head's orientation, and each joint's axis as a column, both in the body's frame."""
        rotation = np.broadcast_to(np.eye(3), (*angles_rad.shape[:-1], 3, 3))
        axes = []
        for joint, axis in enumerate(self.axes):
            axes.append(rotation @ axis)
            rotation = rotation @ rotation_about(axis, angles_rad[..., joint])
        return rotation, np.stack(axes, axis=-1)

    def rotation(self, angles_rad: Floats) -> Floats:
        return self.frames(angles_rad)[0]

    def up(self, angles_rad: Floats) -> Floats:
        return self.rotation(angles_rad)[..., 2, :]

    def up_jacobian(self, angles_rad: Floats) -> Floats:
        """The derivative of `up`, as component × joint."""
        rotation, axes = self.frames(angles_rad)
        return np.asarray(rotation.mT @ np.cross(UP, axes.mT).mT)


def head_rotation(angles_rad: ArrayLike, axes: ArrayLike = TILT_SWING_PAN) -> Floats:
    """The head's orientation on the body: by default, Ry(tilt) Rx(swing) Rz(pan).

    Parameters
    ----------
    angles_rad : array_like, shape (..., n_joints)
        The true angles.
    axes : array_like, shape (n_joints, 3), default y, x and z
        Each joint's axis while every angle is zero, from the body to the head.

    Returns
    -------
    ndarray, shape (..., 3, 3)
        The head's axes in the body's frame, as columns.
    """
    chain = Chain(axes)
    return chain.rotation(finite_array(angles_rad, (len(chain),), "the angles"))
