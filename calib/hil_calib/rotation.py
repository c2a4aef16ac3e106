"""Rotation matrices.

SciPy's Rotation could stand in for rotation_about and rotation_vector, but it converts through quaternions. With
SciPy 1.17 either makes an alignment take about 30 % more processor time, and SciPy 1.13 takes no stacks of more
than one axis.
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


def rotation_about(axis: Floats, angle_rad: ArrayLike) -> Floats:
    """Rotations about one unit vector, by Rodrigues' formula."""
    x, y, z = axis
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    angles = np.asarray(angle_rad)[..., None, None]
    return np.asarray(np.eye(3) + np.sin(angles) * cross + (1 - np.cos(angles)) * (cross @ cross))


def wrapped(angles_rad: Floats) -> Floats:
    """Angles brought into the range from -π to π by whole turns."""
    return (angles_rad + np.pi) % (2 * np.pi) - np.pi


def skew_vector(matrices: Floats) -> Floats:
    """The vector of the antisymmetric part: the rotation vector, for a small rotation."""
    return (matrices[..., [2, 0, 1], [1, 2, 0]] - matrices[..., [1, 2, 0], [2, 0, 1]]) / 2


def angle_about(axis: Floats, matrices: Floats) -> Floats:
    """The angle of the nearest rotation about a unit vector."""
    cosines = np.linalg.trace(matrices) - matrices @ axis @ axis
    return np.asarray(np.arctan2(2 * skew_vector(matrices) @ axis, cosines))


def angle_between(axis: Floats, start: Floats, ends: Floats) -> Floats:
    """The turn about a unit vector that brings `start` nearest to each of `ends`."""
    return np.arctan2(ends @ np.cross(axis, start), ends @ (start - (start @ axis) * axis))


def rotation_vector(rotations: Floats) -> Floats:
    """Each rotation's axis times its angle."""
    sines = skew_vector(rotations)
    sizes = np.linalg.norm(sines, axis=-1, keepdims=True)
    angles = np.arctan2(sizes, (np.linalg.trace(rotations)[..., None] - 1) / 2)
    return np.asarray(angles * sines / np.maximum(sizes, 1e-300))
