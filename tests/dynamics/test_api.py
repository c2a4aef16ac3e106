import copy
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest
from dynamics.twin import JOINTS, URDF, record, rigid_torques, trained, waves

import hil

both_kinds = pytest.mark.parametrize("has_file", [True, False])


def answers(dynamics):
    motion = record(99, 1).motion
    return np.array([dynamics.predict(*motion), dynamics.uncertainty(*motion)])


@both_kinds
def test_blocks_single_samples_and_one_call_learn_the_same(has_file, seed):
    recording = record(seed, 5, payloads=[(2, 0.5)])
    whole, blocks, samples = (trained(0, has_file) for _ in range(3))
    whole.learn(*recording.rows)
    for start_s, end_s in pairwise([0, *np.sort(np.random.default_rng(seed).uniform(0, 5, 30)), 9]):
        blocks.learn(*recording.between(start_s, end_s).rows)
    for row in zip(*recording.rows[:3], strict=True):
        samples.learn_one(*row)
    assert not np.array_equal(answers(whole), answers(trained(0, has_file)))
    np.testing.assert_array_equal(answers(blocks), answers(whole))
    np.testing.assert_array_equal(answers(samples), answers(whole))


@both_kinds
def test_single_predictions_equal_rows_and_allocate_nothing(has_file):
    dynamics, times_s = trained(0, has_file), np.arange(300) / 128
    states = waves(1, times_s)
    expected = dynamics.predict(times_s, *states), dynamics.uncertainty(times_s, *states)
    outputs, motion = np.zeros((2, 300, 4)), dynamics.new_motion()
    predicted = iter(list(zip(*states, *outputs, strict=True)))
    learned = iter(list(zip(times_s.tolist(), states[0], expected[0], strict=True)))
    tracemalloc.start()
    for row in predicted:  # Unpacking would allocate.
        dynamics.predict_one(motion, 1 / 128, row[0], row[1], row[2], row[3], row[4])
    for row in learned:
        dynamics.learn_one(row[0], row[1], row[2])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak == 0
    np.testing.assert_array_equal(outputs, expected)


def test_asking_changes_nothing():
    recording, other = record(1, 4), record(2, 3, payloads=[(1, 2)])
    asked, left = trained(0), trained(0)
    left.learn(*recording.rows)
    asked.learn(*recording.between(0, 2).rows)
    asked.contacts(*other.rows)
    asked.predict(*recording.between(2).motion)
    asked.learn(*recording.between(2).rows)
    np.testing.assert_array_equal(answers(asked), answers(left))


def test_friction_is_remembered_only_where_times_follow_on():
    dynamics, recording = trained(0), record(1, 4, rests_from_s=2)
    dynamics.learn(*recording.between(0, 3).rows)
    rest = recording.between(3)
    following, apart = (dynamics.predict(rest.times_s + gap_s, rest.positions) for gap_s in (0, 60))
    assert np.abs(following - rest.torques).mean() < 0.5 * np.abs(apart - rest.torques).mean()
    np.testing.assert_array_equal(dynamics.copy().predict(*rest.motion), following)


def test_a_gap_within_a_call_starts_a_new_stretch():
    first, second = record(1, 3), record(2, 3)
    second = second._replace(times_s=second.times_s + 10)
    rows = [np.concatenate(pair) for pair in zip(first.rows[:3], second.rows[:3], strict=True)]
    dynamics = trained(0)
    apart = np.vstack([dynamics.predict(*first.motion), dynamics.predict(*second.motion)])
    np.testing.assert_array_equal(dynamics.predict(*rows[:2]), apart)
    assert dynamics.learn(*rows) == []


def test_epoch_stamps_repeated_rows_wrapped_angles_and_lists_are_fine():
    recording, test = record(1, 10), record(2, 3)
    clean, untidy = trained(0), trained(0)
    clean.learn(*recording.rows)
    rows = np.sort(np.append(np.arange(1000), np.arange(0, 1000, 7)))
    positions = recording.positions[rows]
    positions[:, 0] = (positions[:, 0] - np.median(positions[:, 0])) % (2 * np.pi) - np.pi
    times_s = 1.7e9 + recording.times_s[rows]
    assert (
        untidy.learn(times_s.tolist(), positions.tolist(), np.asfortranarray(recording.torques[rows], "f4"))
        == []
    )
    assert np.abs(untidy.predict(*test.motion) - clean.predict(*test.motion)).mean() < 0.1
    assert np.abs(clean.predict(times_s, positions) - recording.torques[rows]).mean() < 0.5


def test_no_rows_and_one_row():
    dynamics = hil.Dynamics(URDF)
    assert dynamics.learn([], np.zeros((0, 4)), np.zeros((0, 4))) == []
    assert dynamics.predict([], np.zeros((0, 4))).shape == (0, 4)
    np.testing.assert_allclose(
        dynamics.predict([3], np.zeros((1, 4))), rigid_torques(np.zeros((3, 1, 4))), atol=1e-6
    )


def test_without_a_file_there_is_no_payload():
    dynamics = hil.Dynamics(n_joints=2)
    assert np.isnan(dynamics.payload_kg)
    assert dynamics.inertial_parameters()[0].shape == (0, 10)
    with pytest.raises(ValueError, match="needs a model file"):
        dynamics.announce_payload(1)


def test_copies_and_pickles_are_independent():
    dynamics = trained(0)
    twins = [copy.copy(dynamics), copy.deepcopy(dynamics), pickle.loads(pickle.dumps(dynamics))]
    before = answers(dynamics)
    dynamics.learn(*record(1, 2).rows)
    for twin in twins:
        np.testing.assert_array_equal(answers(twin), before)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "give a model file, or n_joints"),
        ({"model": 7}, "did you mean n_joints"),
        ({"model": "missing.urdf"}, "missing.urdf"),
        ({"n_joints": 0}, "from 1 to 64"),
        ({"n_joints": 2.5}, "whole number"),
        ({"n_joints": 10**9}, "from 1 to 64"),
        ({"n_joints": 2, "hand": "tool"}, "hand needs a model file"),
        ({"model": URDF, "joints": "pan"}, "a list of names"),
        ({"model": URDF, "joints": []}, "a list of names"),
        ({"model": URDF, "joints": ["pan", "pan"]}, "'pan' is listed twice"),
        ({"model": URDF, "joints": ["knee"]}, "no joint of this name; it has pan, shoulder"),
        ({"model": URDF, "n_joints": 5}, "there are 4 joints"),
        ({"model": URDF, "hand": "foot"}, "no site or body named 'foot'"),
        ({"model": URDF, "hand": "base"}, "none of the joints moves 'base'"),
    ],
)
def test_bad_robots_are_refused(arguments, message):
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        hil.Dynamics(**arguments)


def with_value(array, index, value):
    array = array.copy()
    array[index] = value
    return array


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t, q, y: (t, q, with_value(y, (150, 2), np.nan)), "torques: row 150 of elbow is nan"),
        (lambda t, q, y: (t, q, y, with_value(q, (3, 0), np.inf)), "velocities: row 3 of pan is inf"),
        (lambda t, q, y: (t, q.T, y), r"\(200, 4\), not \(4, 200\)"),
        (lambda t, q, y: (t, q, y[1:]), r"torques must have a row for each time"),
        (lambda t, q, y: (t[:, None], q, y), "one time for each row"),
        (lambda t, q, y: (with_value(t, 5, np.nan), q, y), "times_s: row 5 is nan"),
        (lambda t, q, y: (with_value(t, 120, 0), q, y), "goes back at row 120"),
        (lambda t, q, y: (0 * t, q, y), "does not advance"),
        (lambda t, q, y: (1000 * t, q, y), "are they in seconds"),
        (lambda t, q, y: (t, np.degrees(q), y), "are they in radians"),
        (lambda t, q, y: (t, q.astype(str), y), "positions must be an array of real numbers"),
        (lambda t, q, y: (t, q, 1j * y), "torques must be an array of real numbers"),
    ],
)
def test_bad_rows_are_refused_and_change_nothing(spoil, message):
    dynamics = trained(0)
    for method in (dynamics.learn, dynamics.contacts):
        with pytest.raises(ValueError, match=message):
            method(*spoil(*record(1, 2).rows[:3]))
    np.testing.assert_array_equal(answers(dynamics), answers(trained(0)))


def test_bad_samples_and_payloads_are_refused():
    dynamics, good = trained(0), np.zeros(4)
    for bad in (None, [0.0] * 4, np.zeros(3), np.zeros(4, "f4"), np.zeros(8)[::2], np.zeros(4, ">f8")):
        with pytest.raises(
            ValueError, match=r"position must be a contiguous NumPy array of float64, of shape \(4,\)"
        ):
            dynamics.learn_one(0, bad, good)
    with pytest.raises(ValueError, match="not a number"):
        dynamics.learn_one(0, good, good + np.nan)
    with pytest.raises(ValueError, match="another model's"):
        dynamics.predict_one(hil.Dynamics(n_joints=2).new_motion(), 0.01, good, good, good, np.zeros(4))
    with pytest.raises(ValueError, match="torque must be writeable"):
        dynamics.predict_one(dynamics.new_motion(), 0.01, good, good, good, np.frombuffer(bytes(32)))
    for arguments in ((np.nan,), ("1",), (1, [0, 0]), (1, [0, 0, np.inf])):
        with pytest.raises(ValueError, match="number"):
            dynamics.announce_payload(*arguments)
    np.testing.assert_array_equal(answers(dynamics), answers(trained(0)))


@both_kinds
def test_wild_samples_leave_finite_answers(has_file, seed):
    rng = np.random.default_rng(seed)
    dynamics = hil.Dynamics(URDF) if has_file else hil.Dynamics(n_joints=4)
    for time_s in np.cumsum(
        rng.choice([0, 1e-9, 0.005, 0.02, 0.2, -1], 3000, p=[0.1, 0.1, 0.4, 0.3, 0.09, 0.01])
    ):
        dynamics.learn_one(time_s, *rng.normal(size=(2, 4)) * 10.0 ** rng.integers(-8, 8, (2, 1)))
    assert np.isfinite(answers(dynamics.copy())).all()


def test_native_code_runs_the_same_model_while_python_reads_it(compile_cython):
    native = compile_cython("dynamics/native_user.pyx")
    times_s = np.arange(3000) / 100
    states = np.array(waves(1, times_s))
    torques, predictions = rigid_torques(states, 1, 1.0), np.zeros((3000, 4))
    spoiled = with_value(torques, (10, 1), np.nan)
    dynamics, twin = hil.Dynamics(URDF), hil.Dynamics(URDF)
    n_refused, payload = native.run(dynamics, dynamics.new_motion(), times_s, states, spoiled, predictions)
    twin.learn(*(np.delete(values, 10, axis=0) for values in (times_s, states[0], torques)))
    assert (n_refused, payload[0]) == (1, twin.payload_kg)
    assert np.abs(predictions - torques)[-100:].max() < 0.2
    np.testing.assert_array_equal(answers(dynamics), answers(twin))

    with dynamics.lent(), ThreadPoolExecutor(1) as pool:
        work = pool.submit(native.run, dynamics, dynamics.new_motion(), times_s, states, torques, predictions)
        for _ in range(5):
            assert np.abs(dynamics.predict(times_s[:50], *states[:, :50]) - torques[:50]).max() < 0.5
        with pytest.raises(RuntimeError, match="lent"):
            dynamics.learn(times_s, states[0], torques)
        work.result()
    assert dynamics.joints == JOINTS
