"""Rotation matrices: projection, and the neck's kinematics."""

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
    """The head's orientation on the body, Ry(tilt) Rx(swing) Rz(pan), for angles of shape (..., 3)."""
    tilt, swing, pan = np.moveaxis(finite_array(angles_rad, (3,), "the angles"), -1, 0)
    return axis_rotation(1, tilt) @ axis_rotation(0, swing) @ axis_rotation(2, pan)


def skew_vector(matrices: Floats) -> Floats:
    """The vector of the antisymmetric part: the rotation vector, for a small rotation."""
    return (matrices[..., [2, 0, 1], [1, 2, 0]] - matrices[..., [1, 2, 0], [2, 0, 1]]) / 2


def turn_about_z(matrices: Floats) -> Floats:
    """The angle of the nearest rotation about z."""
    return np.arctan2(matrices[..., 1, 0] - matrices[..., 0, 1], matrices[..., 0, 0] + matrices[..., 1, 1])


def rotation_vector(rotations: Floats) -> Floats:
    """The axis times the angle. SciPy's takes several times as long, and a fit needs thousands."""
    sines = skew_vector(rotations)
    sizes = np.linalg.norm(sines, axis=-1, keepdims=True)
    angles = np.arctan2(sizes, (np.linalg.trace(rotations)[..., None] - 1) / 2)
    return np.asarray(angles * sines / np.maximum(sizes, 1e-300))
