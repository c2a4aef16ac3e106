import numpy as np
from dynamics import oracle
from dynamics.twin import COULOMB, JOINTS, URDF, friction, rigid_torques, trained, waves

import hil

PERIOD_S = 1 / 240


def test_predictions_and_their_uncertainty_are_the_documented_terms(seed):
    dynamics = hil.Dynamics(URDF, JOINTS, hand="tool", fields=False)
    dynamics.announce_payload(1.0, [0.02, 0.03, -0.01])
    times_s = np.arange(600) * PERIOD_S
    states = waves(seed, times_s)
    dynamics.learn(times_s, states[0], rigid_torques(states, 1.2, 1.0) + COULOMB * np.sign(states[1]))

    kalman = dynamics._physics.kalman
    mean, covariance = np.array(kalman.mean), kalman.covariance(0, len(kalman.mean))
    states = waves(seed + 1, times_s)
    links = oracle.link_columns(states)
    rows = oracle.regressor(
        links, oracle.own_terms(PERIOD_S, states, links @ mean[:50], rigid_torques(states))
    )
    np.testing.assert_allclose(dynamics.predict(times_s, *states), rows @ mean, atol=1e-6)
    variances = np.einsum("tjp,pq,tjq->tj", rows, covariance, rows, optimize=True) + dynamics._physics.noise
    slides = np.abs(states[1]) > 0.5
    np.testing.assert_allclose(
        dynamics.uncertainty(times_s, *states)[slides] ** 2, variances[slides], rtol=1e-3
    )


def test_learning_equals_one_batch_fit_with_the_last_priors(seed):
    """The oracle is told what the model adapted along the way: its loads, its noise and its last priors."""
    dynamics = hil.Dynamics(URDF, JOINTS, hand="tool", fields=False)
    physics, layout = dynamics._physics, dynamics._layout
    times_s = np.arange(1200) * PERIOD_S
    states = waves(seed, times_s, speed=2)
    torques = rigid_torques(states, 1.2)
    torques += friction(*states[:2], torques) + np.random.default_rng(seed).normal(0, 0.1, torques.shape)
    # At this rate a sample brings at most one, which adds to the joint's evidence.
    updates = [[] for _ in JOINTS]
    for time_s, position, velocity, acceleration, torque in zip(times_s, *states, torques, strict=True):
        mean, noise, evidence_s = map(np.array, (physics.kalman.mean, physics.noise, physics.evidence_s))
        dynamics.learn_one(time_s, position, torque, velocity, acceleration)
        for j in np.flatnonzero(evidence_s != physics.evidence_s):
            updates[j].append([*mean, noise[j]])
    updates = np.swapaxes(updates, 0, 1)
    means, noises = updates[..., :-1], updates[..., -1]

    # The first sample makes no tick. The filter settles for 75 ms, and then every tenth tick is a frame.
    ticks, frames = [part[1:] for part in states], 28 + 10 * np.arange(len(updates))
    links = oracle.low_pass(PERIOD_S, oracle.link_columns(ticks))[frames]
    terms = oracle.low_pass(PERIOD_S, oracle.own_terms(PERIOD_S, ticks, 1, rigid_torques(ticks)))[frames]
    loads = np.abs(np.sum(links * means[..., :50], axis=-1))
    terms[..., oracle.LOAD] *= loads
    sticking = 1 - oracle.low_pass(PERIOD_S, oracle.step(ticks[1], 0.02))[frames] ** 2
    spans_s = oracle.spans(10 * PERIOD_S, oracle.low_pass(PERIOD_S, ticks[0])[frames])
    variances = (
        (noises + (0.1 * sticking * oracle.static_friction(means, loads)) ** 2) * 0.6 / spans_s[:, None]
    )
    values = oracle.low_pass(PERIOD_S, torques[1:])[frames]
    rows, errors = oracle.with_drift(oracle.regressor(links, terms), variances, spans_s, noises)
    mean, covariance = oracle.posterior(layout.mean, np.array(physics.prior), rows, values.ravel(), errors)

    assert np.abs(np.log(np.array(physics.prior)[50:] / layout.variance[50:])).max() > 3
    own = layout.group >= 0
    np.testing.assert_allclose(np.array(physics.kalman.mean)[own], mean[own], atol=1e-5)
    np.testing.assert_allclose(dynamics.inertial_parameters()[0].ravel(), mean[:50], atol=1e-6)
    np.testing.assert_allclose(dynamics.inertial_parameters()[1], covariance[:50, :50], atol=1e-7)


def test_the_covariance_stays_positive(seed):
    for has_file in (True, False):
        dynamics = trained(seed, has_file)
        for *_, start, end, _ in dynamics._layout.columns:
            assert np.linalg.eigvalsh(dynamics._physics.kalman.covariance(start, end)).min() > -1e-12
