import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import lwpr_c
from benchmarks.simulated_neck import NOISE_VARIANCE, true_rotation
from hil_calib import OrientationMap, StreamPairer


def trained(range_rad, seed=100):
    rng = np.random.default_rng(seed)
    angles, queries = rng.uniform(-range_rad, range_rad, (2, 1000, 3))
    chart = OrientationMap()
    chart.update(angles, true_rotation(angles) + rng.normal(scale=NOISE_VARIANCE**0.5, size=(1000, 3, 3)))
    return chart, queries


def sweep(times_s):
    return np.sin(2 * np.pi * np.outer(times_s, [0.31, 0.47, 0.73]))


@pytest.mark.parametrize(("range_rad", "limit"), [(np.pi / 2, 0.0005), (np.pi, 0.004)])
def test_defaults_learn_from_a_thousand_noisy_samples(range_rad, limit):
    chart, queries = trained(range_rad)
    assert np.mean((chart.predict(queries) - true_rotation(queries)) ** 2) < limit


def test_every_prediction_is_a_rotation_even_untrained_or_far_away():
    chart, queries = trained(1.0)
    predictions = np.concatenate([chart.predict(queries * 100), OrientationMap().predict(queries)])
    assert np.abs(predictions @ predictions.mT - np.eye(3)).max() < 1e-12
    assert np.abs(np.linalg.det(predictions) - 1).max() < 1e-12


def test_jacobians_match_finite_differences_and_the_necks_axes():
    chart, queries = trained(1.5)
    queries = queries[:30] / 2
    differences = [
        (chart.predict(queries + step) - chart.predict(queries - step)) / 2e-7 for step in 1e-7 * np.eye(3)
    ]
    np.testing.assert_allclose(chart.jacobian(queries), np.stack(differences, axis=-1), atol=1e-5)
    np.testing.assert_array_equal(chart.jacobian(queries[0]), chart.jacobian(queries)[0])
    for joint, step in enumerate(1e-6 * np.eye(3)):
        turns = Rotation.from_euler("YXZ", queries).inv() * Rotation.from_euler("YXZ", queries + step)
        errors = chart.angular_jacobian(queries)[..., joint] - turns.as_rotvec() / 1e-6
        assert np.sqrt(np.mean(errors**2)) < 0.15


def test_a_loaded_map_goes_on_as_the_saved_one(tmp_path):
    chart, queries = trained(1.0)
    chart.save(tmp_path / "head.lwpr")
    loaded = OrientationMap.load(tmp_path / "head.lwpr")
    for each in (chart, loaded):
        each.update(queries[0], true_rotation(queries[0]))
    np.testing.assert_array_equal(loaded.predict(queries), chart.predict(queries))

    lwpr_c.LWPR(3, 2).save(tmp_path / "other.lwpr")
    with pytest.raises(ValueError, match="not angles to 9"):
        OrientationMap.load(tmp_path / "other.lwpr")


def test_it_learns_from_streams_at_different_rates_with_a_late_imu():
    encoder_times, imu_times = np.arange(0, 40, 1 / 480), np.arange(0.0513, 40, 1 / 100)
    queries = sweep(np.arange(40, 50, 0.01))
    errors = {}
    for delay_s in (0.0, 0.03):
        chart = OrientationMap(imu_delay_s=delay_s)
        n_learned = chart.update_streams(
            encoder_times, sweep(encoder_times), imu_times, true_rotation(sweep(imu_times - 0.03))
        )
        assert n_learned == len(imu_times)
        errors[delay_s] = np.mean((chart.predict(queries) - true_rotation(queries)) ** 2)
    assert errors[0.03] < min(0.0005, errors[0.0])


def test_pairing_in_pieces_equals_pairing_whole_and_skips_gaps():
    rng = np.random.default_rng(0)
    encoder_times = np.delete(np.arange(0, 3, 0.002), slice(500, 600))
    imu_times = np.sort(rng.uniform(-0.1, 2.9, 300))
    stamped = imu_times[:, None, None] * np.ones((3, 3))
    whole = StreamPairer()
    angles, rotations = whole.pair(encoder_times, sweep(encoder_times), imu_times, stamped)
    np.testing.assert_allclose(angles, sweep(rotations[:, 0, 0]), atol=2e-5)
    assert whole.n_dropped == np.sum((imu_times < 0) | ((imu_times > 0.998) & (imu_times < 1.2))) > 0

    pairer = StreamPairer()
    encoder_pieces = np.split(encoder_times, np.sort(rng.integers(0, 1400, 30)))
    imu_pieces = np.split(np.arange(300), np.sort(rng.integers(0, 300, 30)))
    pieces = [
        pairer.pair(times, sweep(times), imu_times[rows], stamped[rows])[0]
        for times, rows in zip(encoder_pieces, imu_pieces, strict=True)
    ]
    np.testing.assert_array_equal(np.concatenate(pieces), angles)


def test_bad_samples_are_refused():
    chart = OrientationMap()
    with pytest.raises(ValueError, match="do not pair"):
        chart.update(np.zeros((2, 3)), np.eye(3))
    with pytest.raises(ValueError, match="finite"):
        chart.update([0, np.nan, 0], np.eye(3))
    with pytest.raises(ValueError, match="backwards"):
        chart.update_streams([1, 0], np.zeros((2, 3)), [], [])
    assert chart.model.n_samples == 0


def test_native_code_gets_the_same_rotation_without_the_gil(compile_cython):
    native = compile_cython("calib/map_in_native_code.pyx")
    chart, queries = trained(1.0)
    np.testing.assert_array_equal(native.predict(chart.model, queries[0]), chart.predict(queries[0]).ravel())
