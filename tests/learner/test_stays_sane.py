"""What a robot's life does to a model: loads, rests, other work, spikes and strange queries."""

from itertools import combinations_with_replacement, product

import numpy as np
import pytest
from learner.arm import RATE_HZ, Job, motion, torques
from learner.problems import nmse, trained, waves

import lwpr_c

N_JOINTS = 3
PRODUCTS = [
    *combinations_with_replacement(range(3), 2),
    *combinations_with_replacement(range(3, 6), 2),
    *product(range(3), range(6, 9)),
]
TRENDS = {
    "rls, trend": {"trend": PRODUCTS},
    "rls, trend in 1 rad regions": {"trend": PRODUCTS, "region_radius": [1.0] * 3 + [np.inf] * 6},
}


def stream_errors(model, x, y, block=48):
    """The nMSE of each tenth of a second, predicted before it is learned."""
    errors = []
    for start in range(0, len(x), block):
        rows = slice(start, start + block)
        errors.append(np.mean((model.predict(x[rows]) - y[rows]) ** 2 / y.var(axis=0)))
        model.update(x[rows], y[rows])
    return np.array(errors)


def known_error(job, model):
    return nmse(model, *job.sensed(job.known[::7], draw=5))


@pytest.fixture(scope="module")
def job(seed):
    return Job(seed)


@pytest.fixture(scope="module", params=["rls", "rls, self-scaled", "pls", *TRENDS])
def kind(request):
    return request.param


def season(kind, job):
    """A model that has learned the job's first minute, and its errors on the way."""
    scale = None if "self" in kind else job.path.std(axis=0)
    model = lwpr_c.LWPR(3 * N_JOINTS, N_JOINTS, local=kind[:3], input_scale=scale, **TRENDS.get(kind, {}))
    return model, stream_errors(model, *job.sensed(job.known))


@pytest.fixture(scope="module")
def seasoned(kind, job):
    return season(kind, job)


@pytest.fixture
def model(seasoned):
    return seasoned[0].copy()


@pytest.mark.parametrize("payload_kg", [0.3, 2.0])
def test_a_payload_is_noticed_and_mostly_learned_within_ten_seconds(job, model, payload_kg):
    x, y = job.sensed(job.later, payload_kg, draw=1)
    unlearned, n_changes = nmse(model, x, y), model.n_changes
    errors = stream_errors(model, x, y)
    assert model.n_changes > n_changes
    assert errors[-20:].mean() < unlearned / 2


@pytest.mark.parametrize("payload_kg", [0.3, 2.0])
def test_on_one_motion_a_payload_leaves_under_twice_the_old_error(kind, payload_kg):
    """A regression test, and no general claim: docs/learner.md gives the range over other motions."""
    job = Job(0)
    model, early_errors = season(kind, job)
    old, false_alarms = early_errors[-100:].mean(), model.n_changes
    errors = stream_errors(model, *job.sensed(job.later, payload_kg, draw=1))
    assert errors[:5].mean() > 8 * old
    assert model.n_changes > 0 == false_alarms
    assert errors[-20:].mean() < 2 * old


def test_an_hour_of_standstill_costs_little(job, model):
    before = known_error(job, model)
    pose = np.concatenate([job.known[-1, :N_JOINTS], np.zeros(2 * N_JOINTS)])
    minute = job.sensed(np.tile(pose, (60 * RATE_HZ, 1)), draw=1)
    for _ in range(60):
        model.update(*minute)
    assert known_error(job, model) < 1.1 * before


def test_long_work_elsewhere_costs_little(job, model):
    before = known_error(job, model)
    elsewhere = job.sensed(motion(300, N_JOINTS, seed=(1, job.seed), centre=1.5), draw=1)
    model.update(*elsewhere)
    assert nmse(model, *elsewhere) < 0.02
    assert known_error(job, model) < 1.1 * before


@pytest.mark.parametrize(
    "settings", [{}, {"ridge": 0.1}, {"local": "pls"}, {"metric": 0.6 * np.eye(9) + 0.02}]
)
def test_idle_fields_keep_their_shapes(job, settings):
    model = lwpr_c.LWPR(9, 3, input_scale=job.path.std(axis=0), learn_metric="auto", **settings)
    model.update(*job.sensed(job.known[: 10 * RATE_HZ]))
    x, y = job.sensed(motion(30, seed=(1, job.seed), centre=4.0), draw=1)
    model.update(x[: len(x) // 2], y[: len(x) // 2])
    before = model.fields().metrics
    model.update(x[len(x) // 2 :], y[len(x) // 2 :])
    np.testing.assert_allclose(model.fields().metrics[0], before[0], rtol=1e-9)


def test_rounding_during_a_first_rest_does_not_shape_the_fields(job):
    rest = np.tile(job.known[0], (2 * RATE_HZ, 1))
    x, y = job.sensed(np.vstack([rest, job.known[: 4 * RATE_HZ]]))
    predictions = []
    for factor in (1, 1 + 1e-12):
        model = lwpr_c.LWPR(9, 3, input_scale=factor * job.path.std(axis=0))
        model.update(x, y)
        predictions.append(model.predict(job.later))
    np.testing.assert_allclose(*predictions, atol=1e-6)


def test_scattered_samples_in_a_new_place_are_no_standstill(seed):
    x, y = waves(3000, seed=seed)
    model = lwpr_c.LWPR(3, 2, input_scale=0.6)
    model.update(x, y)
    model.update(x + 10, y)
    assert model._arena.stream["weight"] > 0.99 * 2 * len(x)


def test_spikes_and_repeated_rows_blow_nothing_up(job, model):
    before = known_error(job, model)
    rows = np.repeat(np.hstack(job.sensed(job.known[::3], draw=1)), 3, axis=0)
    spikes = np.arange(100, len(rows), 200)
    columns = np.arange(len(spikes)) % rows.shape[1]
    rows[spikes, columns] += 35 * rows.std(axis=0)[columns]
    model.update(rows[:, : 3 * N_JOINTS], rows[:, 3 * N_JOINTS :])
    assert model.n_skipped == len(spikes)
    assert known_error(job, model) < 1.1 * before


@pytest.mark.parametrize("local", ["rls", "pls"])
@pytest.mark.parametrize("learn_metric", ["auto", "diagonal", "full"])
def test_the_ur10_recording_blows_nothing_up(shared, local, learn_metric):
    x, y = (np.load(shared / "data" / "ur10.npz")[key] for key in "XY")
    model = lwpr_c.LWPR(18, 6, local=local, learn_metric=learn_metric, max_fields=100)
    model.update(x[:9880], y[:9880])
    assert np.mean((model.predict(x[9880:]) - y[9880:]) ** 2 / y.var(axis=0)) < 2


def test_predictions_are_tame_from_the_first_sample(job):
    """A controller predicts at the desired state, which is off the path that it has learned."""
    x, y = job.sensed(job.known[:2000])
    model = lwpr_c.LWPR(3 * N_JOINTS, N_JOINTS)
    for i in range(len(x)):
        model.update(x[i], y[i])
        seen = y[: i + 1]
        assert np.all(np.abs(model.predict(job.path[i + 300]) - y[i]) <= 1.16 * np.ptp(seen, axis=0) + 1e-9)


@pytest.mark.parametrize("distance", [20, 1e6, 1e28])
def test_far_from_the_data_it_is_bounded_and_says_so(job, model, distance):
    y = torques(job.known)
    x = job.path.mean(axis=0) + distance * job.path.std(axis=0) * np.vstack(
        [np.eye(9), -np.eye(9), np.ones(9)]
    )
    assert np.all(np.abs(model.predict(x) - y.mean(axis=0)) < 1.2 * np.ptp(y, axis=0))
    assert np.all(model.confidence(x) > y.std(axis=0))
    assert not model.support(x).trust.any()


@pytest.mark.parametrize("local", ["rls", "pls"])
def test_trust_falls_smoothly_away_from_the_data(local, seed):
    trust = trained(5000, seed, local=local).support(np.linspace(0, 8, 4000)[:, None] * [1, 0.3, 0.1]).trust
    assert trust[0] > 0.7
    assert trust[-1] == 0
    assert np.abs(np.diff(trust)).max() < 0.02


def test_a_stream_that_starts_at_rest_scales_itself_later(seed):
    x, y = waves(4000, seed=seed)
    model = lwpr_c.LWPR(3, 2)
    model.update(1e-6 * x[:2000], 0.01 * y[2000:])
    model.update(x, y)
    assert nmse(model, x, y) < 0.05
