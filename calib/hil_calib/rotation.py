"""Rotation matrices: projection, and the neck's kinematics.

SciPy's Rotation could stand in for axis_rotation, head_rotation and rotation_vector, but it converts through
quaternions. With SciPy 1.17 the first or the last makes an alignment take about 30 % more processor time, and the
second takes three times as long on a gyro's recording. SciPy 1.13 also takes no stacks of more than one axis.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hil_calib._rotation import project_rows

Floats = NDArray[np.float64]


def finite_array(values: ArrayLike, trailing_shape: tuple[int, ...], what: str) -> Floats:
    """Return `values` as contiguous floats, or raise if they are misshapen or not finite."""
    array = np.ascontiguousarray(values, dtype=np.float64)
    if array.shape[array.ndim - len(trailing_shape) :] != trailing_shape:
        raise ValueError(
            f"{what} must have the shape (..., {str(trailing_shape)[1:-1].rstrip(',')}), not {array.shape}"
        )
    if not np.isfinite(array).all():
        raise ValueError(f"{what} must be finite")
    return array


def nearest_rotation(matrix: ArrayLike) -> Floats:
    """Return the proper rotation nearest to a 3×3 matrix, or to each of a stack.

    This is U diag(1, 1, det UVᵀ) Vᵀ of the singular value decomposition. Where several are equally
    near, as for a matrix of rank one, it is one of them.

    Parameters
    ----------
    matrix : array_like, shape (..., 3, 3)
        Finite entries.

    Returns
    -------
    ndarray, shape (..., 3, 3)
    """
    matrices = np.ascontiguousarray(matrix, dtype=np.float64)
    if matrices.shape[-2:] != (3, 3):
        raise ValueError(f"the matrix must have the shape (..., 3, 3), not {matrices.shape}")
    rotations = np.empty_like(matrices)
    if not project_rows(matrices.reshape(-1, 9), rotations.reshape(-1, 9)):
        raise ValueError("the matrix must be finite")
    return rotations


def axis_rotation(axis: int, angle_rad: ArrayLike) -> Floats:
    """Rotations about x, y or z (axis 0, 1 or 2)."""
    cosine, sine = np.cos(angle_rad), np.sin(angle_rad)
    first, second = (axis + 1) % 3, (axis + 2) % 3
    rotation = np.zeros((*np.shape(cosine), 3, 3))
    rotation[..., axis, axis] = 1
    rotation[..., first, first] = rotation[..., second, second] = cosine
    rotation[..., second, first] = sine
    rotation[..., first, second] = -sine
    return rotation


def head_rotation(angles_rad: ArrayLike) -> Floats:
    """The head's orientation on the body, Ry(tilt) Rx(swing) Rz(pan).

    Parameters
    ----------
    angles_rad : array_like, shape (..., 3)
        The true tilt, swing and pan.

    Returns
    -------
    ndarray, shape (..., 3, 3)
        The head's axes in the body's frame, as columns.
    """
    tilt, swing, pan = np.moveaxis(finite_array(angles_rad, (3,), "the angles"), -1, 0)
    return axis_rotation(1, tilt) @ axis_rotation(0, swing) @ axis_rotation(2, pan)


def wrapped(angles_rad: Floats) -> Floats:
    """Angles brought into the range from -π to π by whole turns."""
    return (angles_rad + np.pi) % (2 * np.pi) - np.pi


def skew_vector(matrices: Floats) -> Floats:
    """The vector of the antisymmetric part: the rotation vector, for a small rotation."""
    return (matrices[..., [2, 0, 1], [1, 2, 0]] - matrices[..., [1, 2, 0], [2, 0, 1]]) / 2


def turn_about_z(matrices: Floats) -> Floats:
    """The angle of the nearest rotation about z."""
    return np.arctan2(matrices[..., 1, 0] - matrices[..., 0, 1], matrices[..., 0, 0] + matrices[..., 1, 1])


def rotation_vector(rotations: Floats) -> Floats:
    """Each rotation's axis times its angle."""
    sines = skew_vector(rotations)
    sizes = np.linalg.norm(sines, axis=-1, keepdims=True)
    angles = np.arctan2(sizes, (np.linalg.trace(rotations)[..., None] - 1) / 2)
    return np.asarray(angles * sines / np.maximum(sizes, 1e-300))
