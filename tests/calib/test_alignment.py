import itertools

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks.simulated_neck import ICUB_MOUNTING, SimulatedNeck, true_rotation
from hil_calib import AlignmentError, Measurement, align_head, nearest_rotation, pan_from_gravity
from hil_drivers.sensors.imu.driver import ImuSettings

REACH_RAD, NARROW_RAD = np.array([1, 1, 1.5]), np.array([0.5, 0.35, 0.8])
PROBE_RAD = 0.04
TURNS = [turn for turn in Rotation.create_group("O").as_matrix().round() if turn.trace() < 3]
WIRINGS = [
    np.diag(signs) @ np.eye(3)[list(order)]
    for order in itertools.permutations(range(3))
    for signs in itertools.product([1, -1], repeat=3)
]


def random_necks(count, span_rad=np.pi / 4, **options):
    rng = np.random.default_rng(count)
    for _ in range(count):
        yield SimulatedNeck(rng.uniform(-1, 1, 3) * span_rad, rng.uniform(-np.pi, np.pi), rng, **options)


def failure_of(measure, **options):
    with pytest.raises(AlignmentError) as caught:
        align_head(measure, **options)
    return caught.value.failure, caught.value.joint


def near_limits(rng, reach_rad=REACH_RAD, room_rad=PROBE_RAD, **options):
    """Each joint starts anywhere or, as often, with just this much room."""
    start = np.clip(rng.uniform(-2, 2, 3), -1, 1) * (reach_rad - room_rad - 1e-9)
    return SimulatedNeck(start, rng.uniform(-np.pi, np.pi), rng, **options)


def limits(reach_rad):
    return np.column_stack([-reach_rad, reach_rad])


def refusal_within_limits(neck, measure, reach_rad=REACH_RAD):
    with pytest.raises(AlignmentError) as caught:
        align_head(measure, limits_rad=limits(reach_rad))
    assert (np.abs(neck.visited_rad) <= reach_rad).all()
    return caught.value


def told(neck):
    """A starting pan as a user would judge it by eye."""
    return {"start_pan_rad": (neck.offsets_rad[2] - 0.3, neck.offsets_rad[2] + 0.3)}


def test_offsets_are_accurate_and_their_uncertainty_is_honest():
    errors, deviations = [], []
    for neck in random_necks(150):
        result = align_head(neck)
        errors.append(result.offsets_rad - neck.offsets_rad)
        deviations.append(result.offsets_std_rad)
        assert len(neck.visited_rad) == len(result.history) <= 35
        assert (
            min(pose.lean_rad for pose in result.history if pose.stage in ("start", "check", "level")) < 0.03
        )
        assert (np.abs(neck.visited_rad[-1]) < [0.025, 0.025, 0.1]).all()
    assert (np.sqrt(np.mean(np.square(errors), axis=0)) < [0.002, 0.002, 0.005]).all()
    assert np.std(np.divide(errors, deviations)) == pytest.approx(1, abs=0.15)


def test_with_a_starting_pan_judged_by_eye_the_head_ends_at_its_zero():
    for neck in random_necks(20):
        align_head(neck, **told(neck))
        assert np.abs(neck.visited_rad[-1]).max() < 0.025


def test_a_starting_pan_that_is_one_number_is_refused_by_name():
    with pytest.raises(ValueError, match="two finite angles"):
        align_head(next(random_necks(1)), start_pan_rad=0.2)


@pytest.mark.parametrize("heading_rad", [-3.1, 0.0, 2.0])
@pytest.mark.parametrize("offsets_rad", [(0.6, -0.4, 0.7), (0, 0, 0.7), (0, 0, 0), (0, 0.5, -1.4)])
def test_without_noise_it_is_exact_for_any_heading_and_mounting(offsets_rad, heading_rad):
    mounting = true_rotation([1.2, -0.4, 2.0])
    neck = SimulatedNeck(offsets_rad, heading_rad, np.random.default_rng(0), 0.0, mounting)
    result = align_head(neck, mounting=mounting, **told(neck))
    np.testing.assert_allclose(neck.visited_rad[-1], 0, atol=0.001)
    np.testing.assert_allclose(
        [*result.offsets_rad, result.heading_rad], [*offsets_rad, heading_rad], atol=1e-7
    )


def test_narrow_limits_hold_even_from_their_edge():
    for neck in random_necks(20, NARROW_RAD):
        result = align_head(neck.with_gyro, limits_rad=limits(NARROW_RAD))
        assert (np.abs(neck.visited_rad) <= NARROW_RAD).all()
        np.testing.assert_allclose(result.offsets_rad, neck.offsets_rad, atol=0.025)


def test_a_pan_that_may_be_anywhere_is_found():
    for neck in random_necks(15, np.array([0.78, 0.78, 3.1])):
        result = align_head(neck, limits_rad=[(-1, 1), (-1, 1), (-3.2, 3.2)], **told(neck))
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
    for neck in random_necks(3):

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


@pytest.mark.parametrize("gains", [(1.05, 1, 1), (1, 0.95, 1), (1, 1, 0.8)])
def test_a_misscaled_joint_is_named(gains):
    joint = ["tilt", "swing", "pan"][np.abs(np.subtract(gains, 1)).argmax()]
    for neck in random_necks(5):
        assert failure_of(lambda encoders, neck=neck: neck(encoders * gains)) == ("wrong_scale", joint)


@pytest.mark.parametrize("has_gyro", [False, True])
@pytest.mark.parametrize("reach_rad", [REACH_RAD, NARROW_RAD])
def test_each_other_square_mounting_is_named_within_the_limits(has_gyro, reach_rad):
    rng = np.random.default_rng([has_gyro, int(10 * reach_rad[0])])
    for turn in TURNS:
        neck = near_limits(rng, reach_rad, mounting=turn)
        if not has_gyro:
            neck.offsets_rad[2] /= 2  # It faces forward.
        error = refusal_within_limits(neck, neck.with_gyro if has_gyro else neck, reach_rad)
        assert "the IMU's mounting is" in str(error)


@pytest.mark.parametrize("angle_rad", [0.05, 0.15, 0.5, 1.2, 2.8])
def test_a_sensor_that_is_turned_about_any_axis_is_named_within_the_limits(angle_rad):
    rng = np.random.default_rng(int(100 * angle_rad))
    for bearing in rng.uniform(0, 2 * np.pi, 3):
        tilted = Rotation.from_rotvec(angle_rad * np.array([np.cos(bearing), np.sin(bearing), 0]))
        turned = Rotation.from_euler("z", max(angle_rad, 0.15))
        for turn in (tilted, turned, turned * tilted):
            neck = near_limits(rng, mounting=turn.as_matrix())
            assert "the IMU's mounting is" in str(refusal_within_limits(neck, neck.with_gyro))


def test_the_message_gives_the_pan_axis_in_the_sensor():
    neck = next(random_necks(1, noise_variance=0, mounting=Rotation.from_euler("x", 0.5).as_matrix()))
    with pytest.raises(AlignmentError, match=r"wrong by about 29°.* \[0\.00, 0\.48, 0\.88\]"):
        align_head(neck)


def test_each_wrong_wiring_is_refused_within_the_limits_even_under_a_wrong_mounting():
    rng = np.random.default_rng(0)
    for index, wiring in enumerate(WIRINGS[1:]):
        neck = near_limits(rng, mounting=TURNS[rng.integers(len(TURNS))] if index % 2 else np.eye(3))
        refusal_within_limits(neck, lambda encoders, n=neck, w=wiring: n.with_gyro(w @ encoders))


@pytest.mark.parametrize(
    ("wiring", "failure", "joint"),
    [
        (np.diag([-1, 1, 1]), "reversed_joint", "tilt"),
        (np.diag([1, -1, 1]), "reversed_joint", "swing"),
        (np.diag([1, 1, -1]), "reversed_joint", "pan"),
        (np.diag([-1, -1, 1]), "reversed_joint", "tilt"),
        (np.eye(3)[[1, 0, 2]], "swapped_joints", "tilt"),
        (np.eye(3)[[0, 2, 1]], "swapped_joints", "swing"),
    ],
)
def test_a_wrong_wiring_is_named(wiring, failure, joint):
    for neck in random_necks(3):
        assert failure_of(lambda encoders, neck=neck: neck.with_gyro(wiring @ encoders)) == (failure, joint)


@pytest.mark.parametrize("pan_rad", [-1.45, -0.9, 1.1, 1.45])
def test_a_quarter_turn_that_nothing_can_show_still_keeps_the_pan_within_its_limits(pan_rad):
    """No gyro, and a head that does not face forward as it must."""
    mounting = true_rotation([0, 0, -np.sign(pan_rad) * np.pi / 2])
    neck = SimulatedNeck((0.3, -0.2, pan_rad), 0, np.random.default_rng(0), mounting=mounting)
    align_head(neck, limits_rad=limits(REACH_RAD))
    assert (np.abs(neck.visited_rad) <= REACH_RAD).all()
    assert failure_of(neck, **told(neck))[0] == "wrong_mounting"


@pytest.mark.parametrize("pan_rad", [-1.5, 1.0, 1.5])
def test_a_pan_far_aside_needs_a_second_witness(pan_rad):
    neck = SimulatedNeck((0.5, -0.4, pan_rad), 0, np.random.default_rng(0))
    options = {"limits_rad": limits(REACH_RAD)}
    assert failure_of(neck, **options) == ("unconfirmed_pan", "pan")
    assert failure_of(neck, mounting=ICUB_MOUNTING, **options)[0] in ("wrong_mounting", "unconfirmed_pan")
    assert np.abs(neck.visited_rad)[:, 2].max() <= 1.5 + PROBE_RAD
    for result in (align_head(neck.with_gyro, **options), align_head(neck, **options, **told(neck))):
        assert result.offsets_rad[2] == pytest.approx(pan_rad, abs=0.015)


@pytest.mark.parametrize("axes", [np.zeros((3, 3)), np.eye(3)[[1, 2, 0]], np.diag([1, -1, 1])])
def test_a_gyro_whose_axes_are_unknown_does_not_stand_in_the_way(axes):
    for neck in random_necks(3):
        result = align_head(lambda encoders, neck=neck: neck.with_gyro(encoders, axes))
        np.testing.assert_allclose(result.offsets_rad, neck.offsets_rad, atol=0.015)


def test_magnets_and_play_are_not_taken_for_mistakes():
    for neck in random_necks(10):

        def measure(encoders, neck=neck):
            before = neck.visited_rad[-1] - neck.offsets_rad if neck.visited_rad else 0
            head = neck(encoders - 0.004 * np.sign((encoders - before).round(2)))
            return true_rotation([0, 0, 0.07 * np.sin(neck.visited_rad[-1] @ [1, -0.5, 1])]) @ head

        np.testing.assert_allclose(align_head(measure).offsets_rad, neck.offsets_rad, atol=0.025)


def test_the_limits_that_it_sets_hold_each_move_and_lie_within_the_true_ones():
    rng = np.random.default_rng(0)
    for _ in range(5):
        neck, ranges = near_limits(rng), []
        align_head(
            neck.with_gyro, limits_rad=limits(REACH_RAD), set_limits=lambda *r, to=ranges: to.append(r)
        )
        lower, upper = np.moveaxis(ranges + neck.offsets_rad, 1, 0)
        assert ((lower >= -REACH_RAD) & (upper <= REACH_RAD)).all()
        assert ((lower <= neck.visited_rad) & (neck.visited_rad <= upper)).all()


def test_the_default_mounting_is_the_rig_files():
    neck = next(random_necks(1, mounting=np.array(ImuSettings(port="mock").mounting)))
    np.testing.assert_allclose(align_head(neck).offsets_rad, neck.offsets_rad, atol=0.015)


def test_other_faults_are_named():
    neck = next(random_necks(1))
    assert failure_of(lambda encoders: np.full((3, 3), np.nan))[0] == "bad_reading"
    assert failure_of(lambda encoders: np.zeros((3, 3)))[0] == "bad_reading"
    assert failure_of(lambda encoders: Measurement(neck(0 * encoders), 0 * encoders))[0] == "stuck_joint"
    assert failure_of(next(random_necks(1, noise_variance=0.3)))[0] == "too_uncertain"
    beyond = SimulatedNeck((0.9, 0, 0), 0, np.random.default_rng(0))
    assert failure_of(beyond.with_gyro, limits_rad=limits(NARROW_RAD)) == ("outside_limits", "tilt")


def test_the_real_icub_run_gives_its_published_pan():
    assert pan_from_gravity(0.448124, -0.565588, 0.7561, 0.3047) == pytest.approx(0.5927, abs=0.0002)
