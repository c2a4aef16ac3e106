import numpy as np
import pytest
from dynamics.twin import JOINTS, TORQUE_LIMITS, URDF, pushed, record, rigid_torques, trained

import hil
from benchmarks.dynamics import accuracy
from benchmarks.dynamics.recordings import read, rms_error

pytestmark = pytest.mark.filterwarnings("ignore::hil.description.notes.ModelWarning")


def error(dynamics, recording):
    return rms_error(recording, dynamics.predict(*recording.motion))


def test_a_real_payload_is_weighed_in_ten_seconds(shared):
    dynamics, loaded = accuracy.trained(shared, "ur10e/train").copy(), read(shared, "ur10e/loaded")
    assert dynamics.payload_kg == 0
    assert dynamics.learn(*loaded.between(0, 10).rows) == []
    assert dynamics.payload_kg == pytest.approx(2.805, rel=0.15)
    assert error(dynamics, loaded.between(10)) <= 2.4


def test_real_pushes_are_found_and_not_learned(shared):
    dynamics, sweep = accuracy.trained(shared, "ur10e/train").copy(), read(shared, "ur10e/sweep")
    before = error(dynamics, sweep)
    found = dynamics.learn(*read(shared, "ur10e/pushed").rows)
    np.testing.assert_allclose(found, accuracy.PUSHES_S, atol=0.5)
    assert dynamics.payload_kg == 0
    assert error(dynamics, sweep) < 1.05 * before


@pytest.mark.parametrize(("train", "test"), accuracy.PAIRS)
def test_real_free_runs_have_no_contact(train, test, shared):
    assert accuracy.trained(shared, train).contacts(*read(shared, test).rows) == []


def test_payloads_come_and_go_in_motion_and_disturb_nothing(seed):
    changes = [(2, 2.5), (8, 0), (14, 0.5), (20, 1.5), (26, 0)]
    centre_m = [0.03, -0.04, 0.02]
    dynamics, test = trained(seed), record(seed + 1, 10)
    recording = record(seed, 32, payloads=changes, centre_m=centre_m)
    unladen, done_s = trained(seed), 0
    unladen.learn(*record(seed, 29).rows)
    for at_s, mass_kg in changes:
        assert dynamics.learn(*recording.between(done_s, done_s := at_s + 3).rows) == []
        payload = dynamics.payload
        assert abs(payload.mass_kg - mass_kg) < min(0.15, 4 * payload.mass_deviation_kg)
        if mass_kg > 1:
            assert np.all(np.abs(payload.centre_m - centre_m) < 4 * payload.centre_deviation_m)
            assert payload.centre_deviation_m.min() < 0.05
    dynamics.announce_payload(0)
    assert error(dynamics, test) < error(unladen, test) + 0.05  # The payloads made up to 20 N·m.


def test_a_payload_is_weighed_at_rest_but_less_surely(seed):
    deviations_kg = []
    for rests_from_s in (np.inf, 2):
        dynamics = trained(seed)
        assert dynamics.learn(*record(seed, 7, rests_from_s=rests_from_s, payloads=[(4, 2.5)]).rows) == []
        mass_kg, _, deviation_kg, _ = dynamics.payload
        assert abs(mass_kg - 2.5) < 3 * deviation_kg < 3
        deviations_kg.append(deviation_kg)
    assert deviations_kg[1] > deviations_kg[0]


def test_what_was_carried_from_the_start_can_be_put_down(seed):
    dynamics = hil.Dynamics(URDF, JOINTS, hand="tool")
    recording = record(seed, 36, payloads=[(0, 1.5), (30, 0)])
    assert dynamics.learn(*recording.between(0, 30).rows) == []
    assert abs(dynamics.payload_kg) < 0.1
    assert dynamics.learn(*recording.between(30).rows) == []
    assert dynamics.payload_kg == pytest.approx(-1.5, abs=0.2)


def test_an_announced_payload_acts_at_once_and_is_refined(seed):
    dynamics, centre_m = hil.Dynamics(URDF, JOINTS, hand="tool"), [0.03, -0.04, 0.02]
    dynamics.announce_payload(2, centre_m)
    state = np.random.default_rng(seed).uniform(-1, 1, (3, 1, 4))
    np.testing.assert_allclose(dynamics.predict([0], *state), rigid_torques(state, 1, 2, centre_m), atol=1e-6)

    dynamics = trained(seed)
    dynamics.announce_payload(1.8)
    assert dynamics.learn(*record(seed, 6, payloads=[(0, 2)], centre_m=centre_m).rows) == []
    assert dynamics.payload_kg == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("rests_from_s", [np.inf, 2])
@pytest.mark.parametrize("joint", range(4))
def test_a_push_is_found_and_not_learned(joint, rests_from_s, seed):
    external = 0.25 * TORQUE_LIMITS * np.eye(4)[joint]
    recording, test = record(seed, 7, rests_from_s=rests_from_s), record(seed + 1, 5)
    free, dynamics, touched = trained(seed), trained(seed), pushed(recording, 4, 6, external)
    free.learn(*recording.rows)
    ((start_s, end_s),) = dynamics.contacts(*touched.rows)
    assert 4 < start_s < 4.08
    assert 6 <= end_s < 6.15

    dynamics.learn(*touched.between(0, 5).rows)
    assert dynamics.in_contact
    assert np.all(np.abs(dynamics.external_torques - external) < dynamics.contact_thresholds)
    dynamics.learn(*touched.between(5).rows)
    assert not dynamics.in_contact
    assert abs(dynamics.payload_kg) < 0.1
    assert error(dynamics, test) < 1.2 * error(free, test)


def test_weight_is_gained_only_once_without_moving(seed):
    """So that an obstacle above the hand cannot be lifted ever harder."""
    dynamics, recording = trained(seed), record(seed, 10, rests_from_s=2, payloads=[(4, 2.5), (7, 7.5)])
    ((start_s, _),) = dynamics.learn(*recording.rows)
    assert 7 < start_s < 7.3
    assert 1 < dynamics.payload_kg < 3.5


def test_pick_ups_can_be_made_contacts(seed):
    dynamics = trained(seed)
    dynamics.notices_pick_ups = False
    assert 2 < dynamics.contacts(*record(seed, 4, payloads=[(2, 2.5)]).rows)[0][0] < 2.1


def test_pressing_on_a_table_is_no_payload(seed):
    free, loaded = (record(seed, 7, rests_from_s=2, payloads=[(4, mass_kg)]) for mass_kg in (0, 3))
    ((start_s, end_s),) = trained(seed).contacts(
        free.times_s, free.positions, 2 * free.torques - loaded.torques
    )
    assert start_s < 4.1
    assert end_s > 6.9


@pytest.mark.parametrize("has_file", [True, False])
def test_a_held_robot_never_learns_to_push_harder(has_file, seed):
    recording = record(seed, 40, rate_hz=50, rests_from_s=2)
    dynamics, end = trained(seed, has_file), recording.between(39)
    dynamics.learn(*recording.between(0, 3).rows)
    before = dynamics.predict(*end.motion)
    dynamics.learn(*pushed(recording, 3, np.inf, [-40, 0, 0, 0], rise_s=2).between(3).rows)
    assert dynamics.in_contact
    assert np.abs(dynamics.predict(*end.motion) - before).max() < 1


def test_a_lasting_change_in_motion_is_learned_in_the_end(seed):
    dynamics, changed = trained(seed), pushed(record(seed, 60, rate_hz=50), 1, np.inf, [6, 0, 0, 0])
    found = dynamics.learn(*changed.between(0, 55).rows)
    assert found[0][0] < 1.1
    assert 6 < found[-1][1] < 15
    assert error(dynamics, changed.between(55)) < 0.7


def test_a_model_that_is_not_learning_still_watches(seed):
    dynamics, test = trained(seed), record(seed + 1, 2)
    before, dynamics.is_learning = dynamics.predict(*test.motion), False
    assert len(dynamics.learn(*pushed(record(seed, 6), 4, 5, [15, 0, 0, 0]).rows)) == 1
    np.testing.assert_array_equal(dynamics.predict(*test.motion), before)
