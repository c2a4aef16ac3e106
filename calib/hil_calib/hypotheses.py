"""Fits the poses with the neck as it was described, and with each mistake that the description may hold.

Every hypothesis predicts Rz(heading) · head_rotation(start + gains · encoders) · mounting_error.
"""

import itertools
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hil_calib.poses import PAN, SWING, TILT
from hil_calib.rotation import Floats, axis_rotation, rotation_vector, turn_about_z, wrapped

# Each takes the encoders to the joints that they really belong to. The first is the identity.
_WIRINGS = [
    np.diag(signs) @ np.eye(3)[list(order)]
    for order in itertools.permutations(range(3))
    for signs in itertools.product((1, -1), repeat=3)
]
# With the right wiring, these two free the pan axis's direction in the sensor, and the joints' scales.
AS_DESCRIBED, FREE_MOUNTING, FREE_SCALES = range(3)
# With a free mounting, this one is FREE_MOUNTING again, on a body that faces the other way.
_MIRROR = np.diag([-1, -1, 1])
_REMOUNTED = [wiring for wiring in _WIRINGS[1:] if (wiring != _MIRROR).any()]
WIRINGS = np.array([_WIRINGS[0]] * 2 + _WIRINGS + _REMOUNTED)
ALL = np.arange(len(WIRINGS))
HAS_FREE_MOUNTING = np.isin(ALL, [FREE_MOUNTING, *ALL[-len(_REMOUNTED) :]])

_HEADING, _START, _MOUNTING, _SCALES = 0, slice(1, 4), slice(4, 6), slice(6, 9)
_IS_FREE = np.zeros((len(ALL), 9))
_IS_FREE[:, : _START.stop] = _IS_FREE[HAS_FREE_MOUNTING, _MOUNTING] = _IS_FREE[FREE_SCALES, _SCALES] = 1

HEADING_BEND_SHARE = 0.1  # magnets bend an IMU's heading, by about this share of how far it has turned
MAX_ITERATIONS = 8  # a hypothesis that fits converges in four
MAX_STEP_RAD = 0.5  # beyond this the linearisation is poor


@dataclass(frozen=True)
class Fits:
    """A row for each hypothesis that was fitted. The first three are always there, in their places."""

    hypotheses: NDArray[np.intp]
    chi_squares: Floats  # above the best one's
    start_rad: Floats  # the true angles at encoder zero
    start_std_rad: Floats
    largest_misfits_rad: Floats  # in the direction of gravity
    heading_shifts_rad: Floats  # the largest
    pan_axis: Floats  # of FREE_MOUNTING, in the head's axes as the described mounting gives them
    pan_axis_std_per_noise: float
    scale_errors: Floats  # of FREE_SCALES: by what share each joint turns more than its encoder says
    scale_errors_std: Floats

    @property
    def mounting_error_rad(self) -> float:
        return float(np.arctan2(np.hypot(*self.pan_axis[:2]), self.pan_axis[2]))


def fit_hypotheses(
    encoders_rad: Floats, rotations: Floats, noise_rad: float, hypotheses: NDArray[np.intp]
) -> Fits:
    """Gauss-Newton steps on all hypotheses at once. The first three moves must each be of one joint."""
    moves = encoders_rad @ WIRINGS[hypotheses].mT  # hypothesis × pose × joint
    parameters, mounting_errors = _guess(encoders_rad, rotations, hypotheses)
    stds = np.full((len(rotations), 3), noise_rad)
    stds[:, 2] = np.hypot(noise_rad, HEADING_BEND_SHARE * np.linalg.norm(encoders_rad, axis=1))
    for _ in range(MAX_ITERATIONS):
        heads, jacobian = _predict(parameters, moves)
        residuals = rotation_vector(rotations @ (heads @ mounting_errors[:, None]).mT)
        design = (jacobian / stds[..., None]).reshape(len(moves), -1, 9) * _IS_FREE[hypotheses, None]
        # The ridge holds the fixed parameters, and gives a radian of uncertainty to what no pose has shown.
        covariance = np.linalg.inv(design.mT @ design + np.eye(9))
        step = (covariance @ design.mT @ (residuals / stds).reshape(len(moves), -1, 1))[..., 0]
        if np.abs(step).max() < noise_rad / 10:  # a further step would change no verdict
            break
        step *= MAX_STEP_RAD / np.maximum(np.abs(step).max(axis=1, keepdims=True), MAX_STEP_RAD)
        parameters += step
        about_x, about_y = step[:, _MOUNTING].T
        mounting_errors = axis_rotation(0, about_x) @ axis_rotation(1, about_y) @ mounting_errors

    chi_squares = np.sum((residuals / stds) ** 2, axis=(1, 2))
    # Where even the best fit leaves more than the noise explains, that is the noise.
    excess = max(1, np.min(chi_squares / (stds.size - _IS_FREE[hypotheses].sum(axis=1))))
    deviations = np.sqrt(np.diagonal(covariance, axis1=1, axis2=2))
    return Fits(
        hypotheses=hypotheses,
        chi_squares=(chi_squares - chi_squares.min()) / excess,
        start_rad=wrapped(parameters[:, _START]),
        start_std_rad=np.sqrt(excess) * deviations[:, _START],
        largest_misfits_rad=np.linalg.norm(residuals[..., :2], axis=2).max(axis=1),
        heading_shifts_rad=np.abs(residuals[..., 2] - residuals[..., 2].mean(axis=1)[:, None]).max(axis=1),
        pan_axis=mounting_errors[FREE_MOUNTING, 2],
        pan_axis_std_per_noise=deviations[FREE_MOUNTING, _MOUNTING].max() / noise_rad,
        scale_errors=parameters[FREE_SCALES, _SCALES],
        scale_errors_std=np.sqrt(excess) * deviations[FREE_SCALES, _SCALES],
    )


def _predict(parameters: Floats, moves: Floats) -> tuple[Floats, Floats]:
    """The head's orientations, and the axis in the world about which each parameter turns them."""
    angles = parameters[:, None, _START] + (1 + parameters[:, None, _SCALES]) * moves
    tilted = axis_rotation(2, parameters[:, None, _HEADING]) @ axis_rotation(1, angles[..., TILT])
    heads = tilted @ axis_rotation(0, angles[..., SWING]) @ axis_rotation(2, angles[..., PAN])
    jacobian = np.zeros((*moves.shape, 9))
    jacobian[..., 2, _HEADING] = 1
    jacobian[..., _START] = np.stack([tilted[..., 1], tilted[..., 0], heads[..., 2]], axis=-1)
    jacobian[..., _MOUNTING] = heads[..., :2]
    jacobian[..., _SCALES] = jacobian[..., _START] * moves[..., None, :]
    return heads, jacobian


def _guess(encoders_rad: Floats, rotations: Floats, hypotheses: NDArray[np.intp]) -> tuple[Floats, Floats]:
    """Starting values, from the world axes about which the first moves turned the head. No mounting changes those."""
    turns = rotation_vector(rotations[1:4] @ rotations[:3].mT)
    axes = WIRINGS[hypotheses] @ np.linalg.lstsq(np.diff(encoders_rad[:4], axis=0), turns)[0]
    headings = np.arctan2(-axes[:, TILT, 0], axes[:, TILT, 1])
    to_body = axis_rotation(2, -headings)
    heads = to_body @ rotations[0]
    parameters = np.zeros((len(hypotheses), 9))
    parameters[:, _HEADING] = headings
    parameters[:, _START] = np.column_stack(
        [
            np.arctan2(heads[:, 0, 2], heads[:, 2, 2]),
            np.arctan2(-heads[:, 1, 2], np.hypot(heads[:, 1, 0], heads[:, 1, 1])),
            np.arctan2(heads[:, 1, 0], heads[:, 1, 1]),
        ]
    )

    free = HAS_FREE_MOUNTING[hypotheses]
    _, swing_axes, pan_axes = np.moveaxis((axes @ to_body.mT)[free], 1, 0)
    tilts = np.arctan2(-swing_axes[:, 2], swing_axes[:, 0])
    swings = np.arctan2(-pan_axes[:, 1], pan_axes[:, 0] * np.sin(tilts) + pan_axes[:, 2] * np.cos(tilts))
    rest = (axis_rotation(1, tilts) @ axis_rotation(0, swings)).mT @ heads[free]
    pans = turn_about_z(rest)
    parameters[free, _START] = np.column_stack([tilts, swings, pans])
    mounting_errors = np.tile(np.eye(3), (len(hypotheses), 1, 1))
    mounting_errors[free] = axis_rotation(2, -pans) @ rest
    return parameters, mounting_errors
