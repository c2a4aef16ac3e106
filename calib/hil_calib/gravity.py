"""What the direction of gravity says about the neck's angles.

"Up" is the world's vertical in head coordinates: the last row of the head's orientation. Unlike the
rest of an IMU's output, it does not drift and magnets do not disturb it.
"""

import math

import numpy as np

from hil_calib.rotation import Floats

MAX_ITERATIONS = 20  # the guess is close, so a few are usual
MAX_STEP_RAD = 0.3  # a pan that the poses hardly show must not jump beyond where the linearisation holds
DIFFERENCE_STEP_RAD = 1e-6  # central differences over it are right to about ten digits


def up_vector(angles_rad: Floats) -> Floats:
    """The last row of `head_rotation`, for angles of shape (..., 3)."""
    sine, cosine = np.sin(angles_rad), np.cos(angles_rad)
    forward, left = -sine[..., 0], cosine[..., 0] * sine[..., 1]
    return np.stack(
        [
            forward * cosine[..., 2] + left * sine[..., 2],
            left * cosine[..., 2] - forward * sine[..., 2],
            cosine[..., 0] * cosine[..., 1],
        ],
        axis=-1,
    )


def angles_showing(up: Floats, pans_rad: Floats) -> Floats:
    """For each pan, the tilt, swing and pan at which the head sees this `up`."""
    forward = up[0] * np.cos(pans_rad) - up[1] * np.sin(pans_rad)
    left = up[0] * np.sin(pans_rad) + up[1] * np.cos(pans_rad)
    return np.column_stack([np.arctan2(-forward, np.hypot(left, up[2])), np.arctan2(left, up[2]), pans_rad])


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


def fit_offsets(encoders_rad: Floats, ups: Floats, guess_rad: Floats) -> tuple[Floats, Floats, Floats]:
    """Fit the encoder offsets to all poses, by Gauss-Newton steps.

    Returns the offsets, their standard deviations per unit of noise, and each pose's misfit in radians.
    """
    offsets = guess_rad
    for _ in range(MAX_ITERATIONS):
        angles = encoders_rad + offsets
        step, std_per_noise = _solve(_up_jacobian(angles), ups - up_vector(angles))
        offsets = offsets + np.clip(step, -MAX_STEP_RAD, MAX_STEP_RAD)
        if np.abs(step).max() < 1e-9:
            break
    return offsets, std_per_noise, np.linalg.norm(ups - up_vector(encoders_rad + offsets), axis=1)


def _up_jacobian(angles_rad: Floats) -> Floats:
    """The derivative of `up_vector`, as pose × component × joint."""
    steps = DIFFERENCE_STEP_RAD * np.eye(3)
    differences = up_vector(angles_rad[:, None] + steps) - up_vector(angles_rad[:, None] - steps)
    return differences.mT / (2 * DIFFERENCE_STEP_RAD)


def _solve(jacobian: Floats, residuals: Floats) -> tuple[Floats, Floats]:
    design = jacobian.reshape(residuals.size, -1)
    # The small ridge leaves what no pose has shown where it is, with a huge deviation.
    covariance = np.linalg.inv(design.T @ design + 1e-6 * np.eye(design.shape[1]))
    return covariance @ design.T @ residuals.ravel(), np.sqrt(np.diag(covariance))
