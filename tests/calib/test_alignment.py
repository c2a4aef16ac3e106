import itertools

import numpy as np
import pytest

from benchmarks.simulated_neck import ICUB_MOUNTING, SimulatedNeck, true_rotation
from hil_calib import AlignmentError, align_head, nearest_rotation, pan_from_gravity


def random_necks(count, span_rad=np.pi / 4, **options):
    rng = np.random.default_rng(count)
    for _ in range(count):
        yield SimulatedNeck(rng.uniform(-1, 1, 3) * span_rad, rng.uniform(-np.pi, np.pi), rng, **options)


def failure_of(measure, **options):
    with pytest.raises(AlignmentError) as caught:
        align_head(measure, **options)
    return caught.value.failure, caught.value.joint


def test_offsets_are_accurate_and_their_uncertainty_is_honest():
    errors, deviations = [], []
    for neck in random_necks(150):
        result = align_head(neck)
        errors.append(result.offsets_rad - neck.offsets_rad)
        deviations.append(result.offsets_std_rad)
        assert len(neck.visited_rad) == len(result.history) <= 10
        assert (
            min(pose.lean_rad for pose in result.history if pose.stage in ("start", "check", "level")) < 0.03
        )
        assert np.abs(neck.visited_rad[-1]).max() < 0.025
    assert (np.sqrt(np.mean(np.square(errors), axis=0)) < [0.002, 0.002, 0.005]).all()
    assert np.std(np.divide(errors, deviations)) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("heading_rad", [-3.1, 0.0, 2.0])
@pytest.mark.parametrize("offsets_rad", [(0.6, -0.4, 0.7), (0, 0, 0.7), (0, 0, 0), (0, 0.5, -1.4)])
def test_without_noise_it_is_exact_for_any_heading_and_mounting(offsets_rad, heading_rad):
    mounting = true_rotation([1.2, -0.4, 2.0])
    neck = SimulatedNeck(offsets_rad, heading_rad, np.random.default_rng(0), 0.0, mounting)
    result = align_head(neck, mounting=mounting)
    np.testing.assert_allclose(
        [*result.offsets_rad, result.heading_rad], [*offsets_rad, heading_rad], atol=1e-7
    )


def test_narrow_limits_hold_even_from_their_edge():
    reach = np.array([0.5, 0.35, 0.8])
    for neck in random_necks(60, reach):
        result = align_head(neck, limits_rad=np.column_stack([-reach, reach]))
        assert (np.abs(neck.visited_rad) <= reach).all()
        np.testing.assert_allclose(result.offsets_rad, neck.offsets_rad, atol=0.025)


def test_a_pan_that_may_be_anywhere_is_found():
    for neck in random_necks(40, np.array([0.78, 0.78, 3.1])):
        result = align_head(neck, limits_rad=[(-1, 1), (-1, 1), (-3.2, 3.2)])
        np.testing.assert_allclose(result.offsets_rad, neck.offsets_rad, atol=0.025)


def test_noise_is_measured_from_samples_from_a_mean_or_from_the_fit():
    expected_rad = np.sqrt(0.0034 / 100 / 2)
    neck = next(random_necks(1))
    assert align_head(neck.samples).noise_rad == pytest.approx(expected_rad, rel=0.05)
    assert align_head(neck).noise_rad == pytest.approx(expected_rad, rel=0.25)
    projected = align_head(lambda encoders: nearest_rotation(neck(encoders)))
    assert projected.misfit_rad == pytest.approx(expected_rad, rel=0.5)


def test_it_waits_for_the_head_to_settle():
    neck = next(random_necks(1))
    swaying = true_rotation(np.outer(np.linspace(0.3, 0, 100), [1, 0, 0]))
    calls = itertools.count()
    result = align_head(lambda encoders: neck.samples(encoders) @ (np.eye(3) if next(calls) % 2 else swaying))
    np.testing.assert_allclose(result.offsets_rad, neck.offsets_rad, atol=0.015)
    assert failure_of(lambda encoders: neck.samples(encoders) @ swaying) == ("not_still", None)


@pytest.mark.parametrize("sticks_after", [1, 3, 7, 9])
@pytest.mark.parametrize(("index", "joint"), list(enumerate(["tilt", "swing", "pan"])))
def test_a_joint_that_sticks_at_any_time_is_named(index, joint, sticks_after):
    for neck in random_necks(8):

        def measure(encoders, neck=neck):
            if len(neck.visited_rad) >= sticks_after:
                encoders[index] = (neck.visited_rad[-1] - neck.offsets_rad)[index]
            return neck(encoders)

        assert failure_of(measure) == ("stuck_joint", joint)


@pytest.mark.parametrize("freezes_after", [1, 4, 9])
def test_a_frozen_imu_is_named(freezes_after):
    neck = next(random_necks(1))
    readings = []

    def measure(encoders):
        readings.append(neck(encoders))
        return readings[:freezes_after][-1]

    assert failure_of(measure) == ("frozen_imu", None)


@pytest.mark.parametrize("gains", [(-1, 1, 1), (1, 1, -1), (-1, -1, 1), (1, 0.95, 1), (1, 1, 0.8)])
def test_a_reversed_or_misscaled_joint_gives_no_calibration(gains):
    for neck in random_necks(8):
        failure, _ = failure_of(lambda encoders, neck=neck: neck(encoders * gains))
        assert failure in ("inconsistent", "outside_limits", "wrong_scale")


@pytest.mark.parametrize(
    ("gains", "sensor_turn_rad"),
    [(gains, (0, 0, 0)) for gains in itertools.product([-1, 1], repeat=3) if min(gains) < 0]
    + [((1, 1, 1), turn) for turn in (np.pi / 2 * np.diag([1, 1, 2])).tolist()],
)
def test_a_reversed_joint_or_turned_sensor_shows_within_small_moves(gains, sensor_turn_rad):
    mounting = ICUB_MOUNTING @ true_rotation(sensor_turn_rad)
    for neck in random_necks(30, np.array([1, 1, 1.35]), mounting=mounting):
        failure_of(lambda encoders, neck=neck: neck(encoders * gains))
        assert np.abs(np.subtract(neck.visited_rad, neck.offsets_rad)).max() < 0.2


@pytest.mark.parametrize("pan_rad", [-1.5, 1.5])
def test_a_backward_sensor_is_not_taken_for_a_pan_at_the_other_limit(pan_rad):
    neck = SimulatedNeck((0.5, -0.4, pan_rad), 0, np.random.default_rng(0))
    assert failure_of(neck, mounting=np.eye(3))[0] == "outside_limits"
    assert np.abs(neck.visited_rad)[:, 2].max() < 1.5 + 0.16
    assert align_head(neck).offsets_rad[2] == pytest.approx(pan_rad, abs=0.015)


def test_other_faults_are_named():
    neck = next(random_necks(1))
    assert failure_of(neck, mounting=np.eye(3))[0] == "outside_limits"
    assert failure_of(lambda encoders: np.full((3, 3), np.nan))[0] == "bad_reading"
    assert failure_of(lambda encoders: np.zeros((3, 3)))[0] == "bad_reading"
    assert failure_of(next(random_necks(1, noise_variance=0.3))) == ("too_uncertain", "pan")


def test_the_real_icub_run_gives_its_published_pan():
    assert pan_from_gravity(0.448124, -0.565588, 0.7561, 0.3047) == pytest.approx(0.5927, abs=0.0002)
