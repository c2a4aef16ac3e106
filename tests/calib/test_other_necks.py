"""Necks whose axes have any order and sign, against SciPy's rotations."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks.made_heads import NECKS, REACH_RAD
from benchmarks.simulated_neck import SimulatedNeck
from hil_calib import AlignmentError, OrientationMap, align_head, head_rotation


def random_neck(order, seed, turn=None, skew_rad=0.0):
    """The neck, and the options that describe it but for a `turn` of its sensor. A first pan starts at zero."""
    rng = np.random.default_rng([seed, *order.encode()])
    axes = np.eye(3)[["xyz".index(axis) for axis in order]] * rng.choice([-1, 1], (len(order), 1))
    axes = Rotation.from_rotvec(rng.uniform(-skew_rad, skew_rad, (len(order), 3))).apply(axes)
    limits_rad = np.array([rng.uniform(*REACH_RAD[axis], 2) for axis in order]) * [-1, 1]
    start_rad = 0.6 * rng.uniform(*limits_rad.T)
    start_rad[0] *= order[0] != "z"
    mounting = Rotation.random(rng=rng).as_matrix()
    true_mounting = mounting if turn is None else turn.as_matrix() @ mounting
    neck = SimulatedNeck(start_rad, rng.uniform(-3, 3), rng, mounting=true_mounting, axes=axes)
    return neck, {"axes": axes, "limits_rad": limits_rad, "mounting": mounting}


def assert_within_limits(neck, options):
    low, high = options["limits_rad"].T
    assert ((low <= neck.visited_rad) & (neck.visited_rad <= high)).all()


@pytest.mark.parametrize("skew_rad", [0, 0.1])
@pytest.mark.parametrize("order", [*NECKS, "y"])
def test_each_order_of_axes_is_aligned_within_its_limits(order, skew_rad, seed):
    neck, options = random_neck(order, seed, skew_rad=skew_rad)
    result = align_head(neck.with_gyro, **options)
    assert (np.abs(result.offsets_rad - neck.offsets_rad) <= 4.5 * result.offsets_std_rad).all()
    assert result.offsets_std_rad.max() < 0.012
    assert result.unmeasured == (("pan",) if order[0] == "z" else ())
    assert_within_limits(neck, options)


@pytest.mark.parametrize("order", ["zyx", "yzx", "xyz", "zy", "yz"])
def test_a_reversed_joint_or_a_turned_sensor_is_refused_within_the_limits(order, seed):
    for axis in np.eye(3):
        neck, options = random_neck(order, seed, Rotation.from_rotvec(0.3 * axis))
        with pytest.raises(AlignmentError, match="the IMU's mounting is"):
            align_head(neck.with_gyro, **options)
        assert_within_limits(neck, options)
    for signs in 1 - 2 * np.eye(len(order)):
        neck, options = random_neck(order, seed)
        with pytest.raises(AlignmentError, match="is reversed"):
            align_head(lambda encoders, neck=neck, signs=signs: neck.with_gyro(signs * encoders), **options)
        assert_within_limits(neck, options)


def test_a_pan_that_comes_first_is_taken_from_the_users_word():
    neck, options = random_neck("zy", 0)
    neck.offsets_rad[0] = 0.7
    result = align_head(neck.with_gyro, start_pan_rad=(0.6, 0.8), **options)
    np.testing.assert_allclose(result.offsets_rad, neck.offsets_rad, atol=0.006)
    assert result.offsets_std_rad[0] == pytest.approx(0.2 / np.sqrt(12))
    assert_within_limits(neck, options)


@pytest.mark.parametrize(
    ("axes", "message"),
    [
        ([(0, 0, -1)], "cannot show the zero of pan"),
        ([(0, 0, 1), (0, 1, 0), (0, -1, 0)], "only the sum"),
        (np.eye(3)[[2, 1, 0, 1]], "at most 3"),
        ([(0, 0, 0)], "none may be zero"),
    ],
)
def test_a_neck_that_gravity_cannot_calibrate_is_not_moved(axes, message):
    with pytest.raises(ValueError, match=message):
        align_head(pytest.fail, axes=axes)


def test_a_map_of_two_joints_is_learned_and_loaded(tmp_path):
    angles = np.random.default_rng(0).uniform(-1, 1, (600, 2))
    true = Rotation.from_euler("ZY", angles).as_matrix()
    np.testing.assert_allclose(head_rotation(angles, [(0, 0, 1), (0, 1, 0)]), true, atol=1e-12)
    chart = OrientationMap(2)
    chart.update(angles, true)
    chart.save(tmp_path / "map.lwpr")
    chart = OrientationMap.load(tmp_path / "map.lwpr")
    assert np.mean((chart.predict(angles) - true) ** 2) < 1e-4
    np.testing.assert_allclose(chart.angular_jacobian([0.3, 0]), [[0, 0], [0, 1], [1, 0]], atol=0.05)
