"""The model of docs/dynamics.md in plain NumPy, as one batch of weighted least squares."""

import numpy as np
import pinocchio
from dynamics.twin import TOOL, URDF
from scipy.linalg import block_diag
from scipy.signal import lfilter

LOAD = 15  # Its place among a joint's terms.


def step(velocities, width):
    return velocities / np.hypot(velocities, width)


def approach(first, targets, progress):
    values = [first]
    for target, amount in zip(targets[1:], progress[1:], strict=True):
        values.append(target + (values[-1] - target) * np.exp(-amount))
    return np.array(values)


def beyond_jitter(moves):
    slack, beyond = 0, [0 * moves[0]]
    for move in moves[1:]:
        beyond.append(slack + move - np.clip(slack + move, -5e-5, 5e-5))
        slack = slack + move - beyond[-1]
    return np.array(beyond)


def link_columns(states):
    """Pinocchio's, and then those of a payload at the tool: (rows, joints, 10 × 5)."""
    model = pinocchio.buildModelFromUrdf(str(URDF))
    data, rows = model.createData(), []
    to_link = pinocchio.SE3(np.eye(3), TOOL).toDualActionMatrix()
    tool = model.getFrameId("tool")
    for state in zip(*states, strict=True):
        links = pinocchio.computeJointTorqueRegressor(model, data, *state).copy()
        pinocchio.rnea(model, data, *state)
        wrench = to_link @ pinocchio.frameBodyRegressor(model, data, tool)
        rows.append(np.hstack([links, pinocchio.computeJointJacobian(model, data, state[0], 4).T @ wrench]))
    return np.array(rows)


def own_terms(period_s, states, loads, files_loads):
    """(rows, joints, terms)"""
    q, v, a = states
    neighbours = np.pad(v, [(0, 0), (1, 1)], constant_values=np.nan)
    direction, one = step(v, 0.01), np.ones_like(v)
    terms = [one, a, v, q, np.sin(q), np.cos(q)]
    travels = [(v * period_s, 1e-4), *((beyond_jitter(v * period_s), d) for d in (1e-4, 1e-3, 1e-2, 0.1))]
    terms += [approach(step(v[0], 0.02), np.sign(moves), np.abs(moves) / d) for moves, d in travels]
    terms += [step(v, width) for width in (0.01, 0.05, 0.2, 0.8)]
    terms += [direction * np.abs(loads)]
    terms += [v - approach(v[0], v, one * period_s / lag_s) for lag_s in (0.04, 0.25)]
    terms += [
        np.nan_to_num(step(v + s * w, 0.02)) for w in (neighbours[:, :-2], neighbours[:, 2:]) for s in (1, -1)
    ]
    terms += [files_loads, files_loads - approach(files_loads[0], files_loads, one * period_s / 0.04)]
    return np.dstack([*terms, one, direction, v])


def regressor(links, terms):
    return np.array([np.hstack([row, block_diag(*own)]) for row, own in zip(links, terms, strict=True)])


def static_friction(means, loads):
    """The dry terms' sum in steady sliding at 0.05 rad/s. `means` are (rows, joints, parameters)."""
    own = means[..., 50:].reshape(len(means), 4, 4, -1)[:, range(4), range(4)]
    speeds = own[..., 11:15] @ step(0.05, np.array([0.01, 0.05, 0.2, 0.8]))
    return np.abs(own[..., 6:11].sum(axis=-1) + speeds + own[..., LOAD] * loads + own[..., -2])


def low_pass(period_s, values):
    kept = np.exp(-period_s / 0.015)
    return values[0] + lfilter([(1 - kept) ** 2], [1, -2 * kept, kept**2], values - values[0], axis=0)


def spans(frame_s, positions):
    """What each frame counts for: less, the longer the robot has stayed in one place."""
    place, rests_s, rested_s = 0, [], 0
    for position in positions:
        if np.abs(position - place).max() > 0.01:
            place, rested_s = position, 0
        rests_s.append(rested_s)
        rested_s += frame_s
    return frame_s / (1 + np.array(rests_s)) ** 2


def with_drift(rows, variances, spans_s, noises):
    """Each joint's last three parameters wander. Return rows for their first values, and the errors' covariance."""
    kept, rows = np.exp(-np.cumsum(spans_s) / 600), rows.copy()
    carried = np.tril(np.outer(kept, 1 / kept))
    covariance = np.diag(variances.ravel())
    n_terms = (rows.shape[2] - 50) // 4
    for j in range(4):
        drifting = rows[:, j, 50 + (j + 1) * n_terms - 3 : 50 + (j + 1) * n_terms]
        steps = noises[:, j] * (1 - np.exp(-2 * spans_s / 600))
        covariance[j::4, j::4] += (drifting @ drifting.T) * (carried * steps @ carried.T)
        drifting *= kept[:, None]
    return np.vstack(rows), covariance


def posterior(mean, variance, rows, values, covariance):
    """Of parameters with independent priors, given that rows × parameters = values + errors of this covariance."""
    gain = np.linalg.solve(rows * variance @ rows.T + covariance, rows * variance).T
    return mean + gain @ (values - rows @ mean), np.diag(variance) - gain @ rows * variance
