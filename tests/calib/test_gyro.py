import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from hil_calib import calibrate_gyro, is_still

NULL = np.array([2060.0, 2031.0, 2049.0])
SCALE = np.array([700.0, 820.0, 760.0])
AXES = Rotation.from_rotvec([0.1, -0.2, 1.6]).as_matrix()
TIMES_S = np.arange(0, 10, 1 / 480)


def neck_angles(times_s, amplitude_rad):
    return amplitude_rad * np.sin(2 * np.pi * np.outer(times_s, [0.5, 0.7, 0.3]) + np.arange(3))


def true_rates(times_s, amplitude_rad=0.3):
    before, after = (
        Rotation.from_euler("YXZ", neck_angles(times_s + dt, amplitude_rad)) for dt in (-1e-5, 1e-5)
    )
    return (before.inv() * after).as_rotvec() / 2e-5


def record(amplitude_rad=0.3, scale=SCALE, axes=AXES, rest_rad_s=0.0, null_shift=0.0, delay_s=0.0):
    rng = np.random.default_rng(0)

    def counts(rates):
        return np.round(NULL + scale * (rates @ axes.T) + rng.normal(scale=3, size=rates.shape)).clip(0, 4095)

    rest = counts(np.linspace(0, rest_rad_s, 960)[:, None] * np.ones(3))
    moving = counts(true_rates(TIMES_S - delay_s, amplitude_rad)) + null_shift
    return rest, TIMES_S, moving, np.round(neck_angles(TIMES_S, amplitude_rad), 3)


def test_null_scale_axes_and_delay_are_recovered():
    rest, times_s, readings, angles = record(delay_s=0.012)
    result = calibrate_gyro(rest, times_s, readings, angles)
    assert result.problems == ()
    assert (np.abs(result.null - NULL) < 4 * result.null_std).all()
    np.testing.assert_allclose(result.scale_per_rad_s, SCALE, rtol=0.003)
    np.testing.assert_allclose(result.axes, AXES, atol=0.003)
    assert result.delay_s == pytest.approx(0.012, abs=0.001)
    np.testing.assert_allclose(result.rates_rad_s(readings), true_rates(times_s - 0.012), atol=0.025)


def test_one_channel_is_enough():
    rest, times_s, readings, angles = record()
    result = calibrate_gyro(rest[:, 1], times_s, readings[:, 1], angles)
    assert result.problems == ()
    np.testing.assert_allclose(result.axes, AXES[1:2], atol=0.003)


def test_clipped_stretches_are_left_out_when_the_range_is_known():
    recording = record(scale=2.5 * SCALE)
    result = calibrate_gyro(*recording, reading_range=(0, 4095))
    np.testing.assert_allclose(result.scale_per_rad_s, 2.5 * SCALE, rtol=0.005)
    assert calibrate_gyro(*recording).problems[0].startswith("poor_fit")


@pytest.mark.parametrize(
    ("fault", "problem"),
    [
        ({"amplitude_rad": np.array([0.3, 0, 0])}, "too_little_motion"),
        ({"scale": SCALE * [1, 0, 1]}, "no_response: channel 1"),
        ({"rest_rad_s": 0.05}, "not_still"),
        ({"null_shift": 40}, "null_shifted"),
        ({"axes": AXES[[0, 1, 1]]}, "parallel_axes"),
        ({"delay_s": 0.12}, "poor_fit"),
    ],
)
def test_it_lists_its_own_problems(fault, problem):
    assert calibrate_gyro(*record(**fault)).problems[0].startswith(problem)


@pytest.mark.parametrize("ticks_per_s", [1e3, 1e9])
def test_times_in_another_unit_are_refused(ticks_per_s):
    rest, times_s, readings, angles = record()
    with pytest.raises(ValueError, match="must be in seconds"):
        calibrate_gyro(rest, ticks_per_s * times_s, readings, angles)


def test_a_sensor_that_sends_no_number_is_not_still():
    with pytest.raises(ValueError, match="must be finite"):
        is_still(np.full((20, 3), np.nan), tolerance=1)


def test_stillness_on_a_real_gyro(shared):
    counts = np.load(shared / "data" / "imu_raw_counts.npz")["gyro"]
    seconds = counts[:51_000].reshape(-1, 100, 3)
    still = np.array([is_still(second, tolerance=5) for second in seconds])
    assert still[:45].all()  # the recording opens with a long rest
    assert not still[seconds.std(axis=1).max(axis=1) > 100].any()
