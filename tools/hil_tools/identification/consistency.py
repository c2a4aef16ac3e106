"""The physically possible inertial parameters that lie nearest to an estimate, by its own uncertainty.

Ten parameters belong to some real body exactly if their pseudo-inertia matrix is positive definite (Wensing, Kim and
Slotine, 2018). That set is convex, so Newton's method with a barrier finds the nearest point.
"""

import numpy as np
from scipy.linalg import block_diag

from hil_tools.identification.inertials import pseudo_inertia
from hil_tools.identification.scoring import Floats

# The barrier's last weight leaves a clear margin: lower ones make links that are nearly rods or plates.
BARRIER_WEIGHTS = np.geomspace(1e3, 0.1, 13)
NEWTON_STEPS = 100  # For each weight. About ten are needed.
CLOSE_ENOUGH = 1e-3  # Newton's decrement, in standard deviations.


def nearest_consistent(estimates: Floats, covariance: Floats) -> Floats:
    """`estimates` has ten values for each link. What the data determined stays, and what it did not gives way."""
    basis = np.array([pseudo_inertia(unit) for unit in np.eye(10)])
    scales = np.sqrt(np.diag(covariance))
    precision = np.linalg.inv(covariance / np.outer(scales, scales))
    mean, spreads = estimates.ravel() / scales, scales.reshape(-1, 10)
    # Any possible body will do to start from: a ball of the size of the uncertainty.
    balls = np.zeros_like(estimates)
    balls[:, 0], balls[:, [4, 6, 9]] = spreads[:, 0], spreads[:, 4:].max(axis=1, keepdims=True)
    values = balls.ravel() / scales
    for weight in BARRIER_WEIGHTS:
        for _ in range(NEWTON_STEPS):
            inverses = np.linalg.inv(np.einsum("lp,pab->lab", values.reshape(-1, 10) * spreads, basis))
            turned = np.einsum("lab,pbc,lp->lpac", inverses, basis, spreads)
            gradient = precision @ (values - mean) / weight - np.einsum("lpaa->lp", turned).ravel()
            hessian = precision / weight + block_diag(*np.einsum("lpab,lqba->lpq", turned, turned))
            step = np.linalg.solve(hessian, -gradient)
            decrement = np.sqrt(max(-gradient @ step, 0))
            values = values + _step_length(turned, step, decrement) * step
            if decrement < CLOSE_ENOUGH:
                break
    return np.asarray(values.reshape(-1, 10) * spreads)


def _step_length(turned: Floats, step: Floats, decrement: float) -> float:
    """The whole step, or half of the way to the boundary. Never less than the damped step, which always descends."""
    shrinking = -np.linalg.eigvals(np.einsum("lpab,lp->lab", turned, step.reshape(-1, 10))).real.min()
    return float(max(min(1, 0.5 / max(shrinking, 1e-12)), 1 / (1 + decrement)))
