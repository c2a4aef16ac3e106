"""What the direction of gravity says about the neck's angles."""

import math

import numpy as np

from hil_calib.chain import Chain
from hil_calib.rotation import Floats

MAX_ITERATIONS = 20  # the guess is close, so a few are usual
MAX_STEP_RAD = 0.3  # a pan that the poses hardly show must not jump beyond where the linearisation holds
DAMPING = 1e-3  # keeps a step short where two joints move gravity alike
CLOSE_RAD = 1e-4  # far below any IMU's error


def angles_showing(chain: Chain, up: Floats, joint: int, candidates_rad: Floats) -> Floats:
    """For each candidate angle of one joint, the angles at which the head comes nearest to seeing this `up`."""
    angles = np.outer(candidates_rad, np.eye(len(chain))[joint])
    for _ in range(MAX_ITERATIONS):
        jacobian = chain.up_jacobian(angles)
        jacobian[..., joint] = 0
        normal = jacobian.mT @ jacobian + DAMPING * np.eye(len(chain))
        steps = np.linalg.solve(normal, jacobian.mT @ (up - chain.up(angles))[..., None])[..., 0]
        angles += np.clip(steps, -MAX_STEP_RAD, MAX_STEP_RAD)
        if np.abs(steps).max() < CLOSE_RAD:
            break
    return angles


def pan_from_gravity(r31: float, r32: float, tilt_rad: float, swing_rad: float) -> float:
    """Pan from two entries of the iCub IMU's matrix at a known tilt and swing.

    These are equations 11 and 12 of Santos (2009), without their division by sin(tilt).

    Parameters
    ----------
    r31, r32 : float
        The first two entries of the matrix's last row.
    tilt_rad, swing_rad : float
        The true angles. They must not both be zero.

    Returns
    -------
    float
        The pan in radians.
    """
    a, b = math.sin(tilt_rad), -math.cos(tilt_rad) * math.sin(swing_rad)
    if math.hypot(a, b) < 1e-9:
        raise ValueError("a level head hides its pan from gravity: tilt it")
    return math.atan2(b * r31 - a * r32, a * r31 + b * r32)


def fit_offsets(
    chain: Chain, encoders_rad: Floats, ups: Floats, guess_rad: Floats
) -> tuple[Floats, Floats, Floats]:
    """Fit the encoder offsets to all poses, by Gauss-Newton steps. A hidden pan stays as guessed.

    Returns the offsets, their standard deviations per unit of noise, and each pose's misfit in radians.
    """
    offsets, std_per_noise = guess_rad.copy(), np.zeros(len(chain))
    shown = slice(int(chain.hides_pan), None)
    for _ in range(MAX_ITERATIONS):
        angles = encoders_rad + offsets
        step, std_per_noise[shown] = _solve(chain.up_jacobian(angles)[..., shown], ups - chain.up(angles))
        offsets[shown] += np.clip(step, -MAX_STEP_RAD, MAX_STEP_RAD)
        if np.abs(step).max() < 1e-9:
            break
    return offsets, std_per_noise, np.linalg.norm(ups - chain.up(encoders_rad + offsets), axis=1)


def _solve(jacobian: Floats, residuals: Floats) -> tuple[Floats, Floats]:
    design = jacobian.reshape(residuals.size, -1)
    # The small ridge leaves what no pose has shown where it is, with a huge deviation.
    covariance = np.linalg.inv(design.T @ design + 1e-6 * np.eye(design.shape[1]))
    return covariance @ design.T @ residuals.ravel(), np.sqrt(np.diag(covariance))
