"""What a robot's life does to a model: loads, rests, other work, spikes and strange queries."""

from itertools import combinations_with_replacement, product

import numpy as np
import pytest
from learner.arm import RATE_HZ, measured, motion, torques
from learner.problems import nmse, trained, waves

import lwpr_c

N_JOINTS = 3
WORK = motion(70, N_JOINTS)
KNOWN, LATER = WORK[: 60 * RATE_HZ], WORK[60 * RATE_HZ :]
PRODUCTS = [
    *combinations_with_replacement(range(3), 2),
    *combinations_with_replacement(range(3, 6), 2),
    *product(range(3), range(6, 9)),
]
TRENDS = {
    "rls, trend": {"trend": PRODUCTS},
    "rls, trend in 1 rad regions": {"trend": PRODUCTS, "region_radius": [1.0] * 3 + [np.inf] * 6},
}


def sensed(x, payload_kg=0.0, seed=0):
    """Inputs and torques with noise of 2 % of their spread at work."""
    x_spread, y_spread = WORK.std(axis=0), torques(WORK).std(axis=0)
    return measured(x, x_spread, 0.02, 2 * seed), measured(
        torques(x, payload_kg), y_spread, 0.02, 2 * seed + 1
    )


def stream_errors(model, x, y, block=48):
    """The nMSE of each tenth of a second, predicted before it is learned."""
    errors = []
    for start in range(0, len(x), block):
        rows = slice(start, start + block)
        errors.append(np.mean((model.predict(x[rows]) - y[rows]) ** 2 / y.var(axis=0)))
        model.update(x[rows], y[rows])
    return np.array(errors)


def known_error(model):
    return nmse(model, *sensed(KNOWN[::7], seed=5))


@pytest.fixture(scope="module", params=["rls", "rls, self-scaled", "pls", *TRENDS])
def seasoned(request):
    scale = None if "self" in request.param else WORK.std(axis=0)
    trend = TRENDS.get(request.param, {})
    model = lwpr_c.LWPR(3 * N_JOINTS, N_JOINTS, local=request.param[:3], input_scale=scale, **trend)
    return model, stream_errors(model, *sensed(KNOWN))


@pytest.fixture
def model(seasoned):
    return seasoned[0].copy()


@pytest.mark.parametrize("payload_kg", [0.3, 2.0])
def test_a_payload_is_learned_within_ten_seconds(request, seasoned, model, payload_kg):
    old = seasoned[1][-100:].mean()
    errors = stream_errors(model, *sensed(LATER, payload_kg, seed=1))
    assert errors[:5].mean() > 8 * old
    assert model.n_changes > 0 == seasoned[0].n_changes
    if model.settings["trend"] and payload_kg == 2.0:
        request.applymarker(pytest.mark.xfail(strict=True, reason="a trend is slower with a heavy payload"))
    assert errors[-20:].mean() < 2 * old


def test_an_hour_of_standstill_costs_little(model):
    before = known_error(model)
    pose = np.concatenate([KNOWN[-1, :N_JOINTS], np.zeros(2 * N_JOINTS)])
    minute = sensed(np.tile(pose, (60 * RATE_HZ, 1)), seed=1)
    for _ in range(60):
        model.update(*minute)
    assert known_error(model) < 1.1 * before


def test_long_work_elsewhere_costs_little(request, model):
    before = known_error(model)
    elsewhere = sensed(motion(300, N_JOINTS, seed=1, centre=1.5), seed=1)
    model.update(*elsewhere)
    assert nmse(model, *elsewhere) < 0.02
    if request.node.callspec.params["seasoned"] == "rls, trend":
        request.applymarker(pytest.mark.xfail(strict=True, reason="a default region spans both places"))
    assert known_error(model) < 1.1 * before


def test_spikes_and_repeated_rows_blow_nothing_up(model):
    before = known_error(model)
    rows = np.repeat(np.hstack(sensed(KNOWN[::3], seed=1)), 3, axis=0)
    spikes = np.arange(100, len(rows), 200)
    columns = np.arange(len(spikes)) % rows.shape[1]
    rows[spikes, columns] += 35 * rows.std(axis=0)[columns]
    model.update(rows[:, : 3 * N_JOINTS], rows[:, 3 * N_JOINTS :])
    assert model.n_skipped == len(spikes)
    assert known_error(model) < 1.1 * before


@pytest.mark.parametrize("local", ["rls", "pls"])
@pytest.mark.parametrize("learn_metric", ["auto", "diagonal", "full"])
def test_the_ur10_recording_blows_nothing_up(shared, local, learn_metric):
    x, y = (np.load(shared / "data" / "ur10.npz")[key] for key in "XY")
    model = lwpr_c.LWPR(18, 6, local=local, learn_metric=learn_metric, max_fields=100)
    model.update(x[:9880], y[:9880])
    assert np.mean((model.predict(x[9880:]) - y[9880:]) ** 2 / y.var(axis=0)) < 2


def test_predictions_are_tame_from_the_first_sample():
    """A controller predicts at the desired state, which is off the path that it has learned."""
    x, y = sensed(KNOWN[:2000])
    model = lwpr_c.LWPR(3 * N_JOINTS, N_JOINTS)
    for i in range(len(x)):
        model.update(x[i], y[i])
        seen = y[: i + 1]
        assert np.all(np.abs(model.predict(WORK[i + 300]) - y[i]) <= 1.16 * np.ptp(seen, axis=0) + 1e-9)


@pytest.mark.parametrize("distance", [20, 1e6, 1e28])
def test_far_from_the_data_it_is_bounded_and_says_so(model, distance):
    y = torques(KNOWN)
    x = WORK.mean(axis=0) + distance * WORK.std(axis=0) * np.vstack([np.eye(9), -np.eye(9), np.ones(9)])
    assert np.all(np.abs(model.predict(x) - y.mean(axis=0)) < 1.2 * np.ptp(y, axis=0))
    assert np.all(model.confidence(x) > y.std(axis=0))
    assert not model.support(x).trust.any()


@pytest.mark.parametrize("local", ["rls", "pls"])
def test_trust_falls_smoothly_away_from_the_data(local):
    trust = trained(5000, local=local).support(np.linspace(0, 8, 4000)[:, None] * [1, 0.3, 0.1]).trust
    assert trust[0] > 0.7
    assert trust[-1] == 0
    assert np.abs(np.diff(trust)).max() < 0.02


def test_a_stream_that_starts_at_rest_scales_itself_later():
    x, y = waves(4000)
    model = lwpr_c.LWPR(3, 2)
    model.update(1e-6 * x[:2000], 0.01 * y[2000:])
    model.update(x, y)
    assert nmse(model, x, y) < 0.05
