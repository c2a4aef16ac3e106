"""What the direction of gravity says about the neck's angles.

"Up" is the world's vertical in head coordinates: the last row of the head's orientation. Unlike the
rest of an IMU's output, it does not drift and magnets do not disturb it.
"""

import math

import numpy as np

from hil_calib.rotation import Floats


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
    for _ in range(20):
        angles = encoders_rad + offsets
        step, std_per_noise = _solve(_up_jacobian(angles), ups - up_vector(angles))
        offsets = offsets + np.clip(step, -0.3, 0.3)
        if np.abs(step).max() < 1e-9:
            break
    return offsets, std_per_noise, np.linalg.norm(ups - up_vector(encoders_rad + offsets), axis=1)


def _up_jacobian(angles_rad: Floats) -> Floats:
    """Pose × component × joint."""
    nudges = 1e-6 * np.eye(3)
    return (up_vector(angles_rad[:, None] + nudges) - up_vector(angles_rad[:, None] - nudges)).mT / 2e-6


def _solve(jacobian: Floats, residuals: Floats) -> tuple[Floats, Floats]:
    design = jacobian.reshape(residuals.size, -1)
    # The small ridge leaves what no pose has shown where it is, with a huge deviation.
    covariance = np.linalg.inv(design.T @ design + 1e-6 * np.eye(design.shape[1]))
    return covariance @ design.T @ residuals.ravel(), np.sqrt(np.diag(covariance))
