"""Errors on motions that were not learned. Each test of a real recording has a twin on the made-up arm."""

import numpy as np
import pytest
from dynamics.twin import COULOMB, JOINTS, URDF, record, rigid_torques, trained, waves
from scipy.stats import gmean

import hil
from benchmarks.dynamics import accuracy, streams
from benchmarks.dynamics.recordings import coverage, read, rms_error
from benchmarks.dynamics.textbook import textbook_error

pytestmark = pytest.mark.filterwarnings("ignore::hil.description.notes.ModelWarning")

# From benchmarks.dynamics, which takes too long here.
TEXTBOOK_ERRORS = np.array([2.56, 3.43, 0.223, 0.581, 3.04])


def error(dynamics, recording):
    return rms_error(recording, dynamics.predict(*recording.motion))


def test_real_robots_beat_the_textbook(shared):
    errors = [error(accuracy.trained(shared, train), read(shared, test)) for train, test in accuracy.PAIRS]
    ratios = errors / TEXTBOOK_ERRORS
    assert gmean(ratios) <= 0.70
    assert ratios.max() <= 1.05


def test_the_twin_beats_the_textbook(seed):
    test = record(seed, 10)
    assert error(trained(seed), test) < 0.6 * textbook_error(record(seed + 1000, 40), test)


def test_a_real_robot_without_its_file_is_within_three_times_the_textbook(shared):
    dynamics = accuracy.trained(shared, "ur10e/train", False)
    errors = [error(dynamics, read(shared, test)) for _, test in accuracy.PAIRS[:2]]
    assert np.all(errors <= 3 * TEXTBOOK_ERRORS[:2])


def test_the_twin_without_its_file_explains_most_of_the_torque(seed):
    test = record(seed, 10)
    assert error(trained(seed, False), test) < 0.3 * np.sqrt(test.torques.var(axis=0).mean())


def test_fields_carry_a_real_hydraulic_arm(shared):
    score = streams.score_dynamics(shared, "sarcos_slow", fields=True)
    assert score.stream < 0.039
    assert score.frozen < 0.076


def test_fields_count_where_they_help_and_not_on_noise(seed):
    times_s = np.arange(6000) / 100
    states = waves(seed, times_s % 12)  # A task that repeats, with a jump that the given derivatives hide.
    cable = 2 * np.sin(3 * states[0][:, 1]) * np.cos(2 * states[0][:, 2])
    torques = rigid_torques(states) + np.outer(cable, [1, 0, 0, 0])
    noisy = torques + np.random.default_rng(seed).normal(0, 0.2, torques.shape)
    errors = []
    for fields in (False, True):
        dynamics = hil.Dynamics(URDF, JOINTS, fields=fields)
        dynamics.learn(times_s, states[0], noisy, *states[1:])
        errors.append((dynamics.predict(times_s, *states) - torques)[-1200:].std(axis=0))
    assert dynamics.field_shares[0] > 0.7
    assert errors[1][0] < 0.6 * errors[0][0]
    assert np.all(errors[1][1:] < 1.2 * errors[0][1:] + 0.005)


def assert_covers(dynamics, recording):
    answers = dynamics.predict(*recording.motion), dynamics.uncertainty(*recording.motion)
    assert coverage(recording, *answers, 2) > 0.93
    assert coverage(recording, *answers, 0.1) < 0.5  # It is not so wide as to say nothing.


@pytest.mark.parametrize(("train", "test"), accuracy.PAIRS)
def test_uncertainty_covers_real_errors(train, test, shared):
    assert_covers(accuracy.trained(shared, train), read(shared, test))


def test_uncertainty_covers_the_twins_errors(seed):
    assert_covers(trained(seed), record(seed, 10))


@pytest.mark.parametrize("mass_factor", [0.3, 3])
def test_a_file_with_wrong_masses_is_overcome(mass_factor, seed):
    dynamics = hil.Dynamics(URDF, JOINTS)
    assert dynamics.learn(*record(seed + 1000, 40, mass_factor=mass_factor).rows) == []
    test = record(seed, 10, mass_factor=mass_factor)
    assert error(dynamics, test) < 0.05 * error(hil.Dynamics(URDF), test)


@pytest.mark.parametrize("rate_hz", [25, 1000])
def test_other_rates_do_as_well(rate_hz, seed):
    dynamics = hil.Dynamics(URDF, JOINTS)
    assert dynamics.learn(*record(seed + 1000, 20, rate_hz=rate_hz).rows) == []
    assert error(dynamics, record(seed, 10)) < 0.5


def test_without_a_file_the_unit_of_torque_hardly_matters(seed):
    train, test = record(seed + 1000, 40), record(seed, 10)
    for unit in (0.01, 1000):
        dynamics = hil.Dynamics(n_joints=4)
        dynamics.learn(train.times_s, train.positions, unit * train.torques)
        assert rms_error(test, dynamics.predict(*test.motion) / unit) < 1.5 * error(
            trained(seed, False), test
        )


def test_drifting_friction_is_followed(seed):
    recording = record(seed, 120, rate_hz=50)
    directions = np.sign(np.gradient(recording.positions, axis=0))
    warm = recording._replace(
        torques=recording.torques - 0.3 * COULOMB * directions * recording.times_s[:, None] / 120
    )
    dynamics = trained(seed)
    before = error(dynamics, warm.between(115))
    assert dynamics.learn(*warm.between(0, 115).rows) == []
    assert error(dynamics, warm.between(115)) < 0.5 * before


def test_a_long_rest_costs_nothing(seed):
    dynamics, test = trained(seed), record(seed, 10)
    before = error(dynamics, test)
    resting = record(seed + 1, 4, rests_from_s=2)
    dynamics.learn(*resting.rows)
    times_s = resting.times_s[-1] + np.arange(1, 12000) / 20
    held = resting.torques[-100:].mean(axis=0) * 0.1 + 0.9 * rigid_torques(
        [resting.positions[-1:], *np.zeros((2, 1, 4))], 1.15
    )
    assert (
        dynamics.learn(times_s + 1, np.tile(resting.positions[-1], (11999, 1)), np.tile(held, (11999, 1)))
        == []
    )
    assert error(dynamics, test) < 1.3 * before


def test_exact_data_and_torques_of_zero_stay_sound():
    times_s = np.arange(6000) / 50
    states = waves(0, times_s)
    for dynamics, torques in (
        (hil.Dynamics(URDF), rigid_torques(states)),
        (hil.Dynamics(n_joints=4), 0 * states[0]),
    ):
        assert dynamics.learn(times_s, states[0], torques, *states[1:]) == []
        assert np.abs(dynamics.predict(times_s, *states) - torques).max() < 0.1
        assert np.all(dynamics.uncertainty(times_s[:9], states[0][:9]) > 0)
