import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.transform import Rotation

from hil_calib import head_rotation, nearest_rotation


def by_svd(matrices):
    left, _, right = np.linalg.svd(matrices)
    left[..., 2] *= np.sign(np.linalg.det(left @ right))[..., None]
    return left @ right


def assert_nearest_rotations(matrices):
    rotations = nearest_rotation(matrices)
    assert np.abs(rotations @ rotations.mT - np.eye(3)).max() < 1e-13
    assert np.abs(np.linalg.det(rotations) - 1).max() < 1e-13
    # Ties make the nearest rotation ambiguous, but never its distance.
    largest = np.abs(matrices).max(axis=(-1, -2), keepdims=True)
    scaled = matrices / np.where(largest > 0, largest, 1)
    assert np.abs(np.sum(scaled * (rotations - by_svd(scaled)), axis=(-1, -2))).max() < 1e-12


def test_it_equals_the_svd_on_random_matrices_half_of_them_reflections():
    matrices = np.random.default_rng(0).normal(size=(40, 50, 3, 3))
    np.testing.assert_allclose(nearest_rotation(matrices), by_svd(matrices), atol=1e-10)


@pytest.mark.parametrize("scale", [1e-300, 1.0, 1e300])
def test_singular_and_tied_matrices_give_rotations(scale):
    rng = np.random.default_rng(1)
    singular_values = rng.choice([0, 1e-170, 1e-17, 1e-14, 1e-13, 1e-8, 1, -1], size=(20_000, 1, 3))
    left, right = (Rotation.random(20_000, rng).as_matrix() for _ in range(2))
    assert_nearest_rotations(scale * (left * singular_values) @ right)
    assert_nearest_rotations(scale * rng.integers(-1, 2, size=(20_000, 3, 3)))


@given(arrays(float, (3, 3), elements=st.floats(allow_nan=False, allow_infinity=False)))
def test_any_finite_matrix_gives_a_rotation(matrix):
    assert_nearest_rotations(matrix)


@pytest.mark.parametrize(("matrix", "message"), [(np.eye(2), "shape"), (np.diag([1, np.nan, 1]), "finite")])
def test_bad_matrices_are_refused(matrix, message):
    with pytest.raises(ValueError, match=message):
        nearest_rotation(matrix)


def test_the_neck_turns_about_y_then_x_then_z():
    angles = np.random.default_rng(2).uniform(-3, 3, size=(20, 3))
    np.testing.assert_allclose(
        head_rotation(angles), Rotation.from_euler("YXZ", angles).as_matrix(), atol=1e-14
    )
