"""Fits the poses with the neck as it was described, and with each mistake that the description may hold.

Every hypothesis predicts Rz(heading) · chain.rotation(start + gains · encoders) · mounting_error.
"""

import itertools
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hil_calib.chain import UP, Chain
from hil_calib.rotation import Floats, angle_about, angle_between, rotation_about, rotation_vector, wrapped

# With the right wiring, the last two free the last joint's axis in the sensor, and the joints' scales.
AS_DESCRIBED, FREE_MOUNTING, FREE_SCALES = range(3)
HEADING_BEND_SHARE = 0.1  # magnets bend an IMU's heading, by about this share of how far it has turned
NEAR_START_RAD = 0.2  # within this, the axes lie about as they did at the start
MAX_ITERATIONS = 8  # a hypothesis that fits converges in four
MAX_STEP_RAD = 0.5  # beyond this the linearisation is poor

_HEADING, _MOUNTING = 0, slice(1, 3)  # of the parameters; each joint's start and each one's scale follow


@dataclass(frozen=True)
class Fits:
    """A row for each hypothesis that was fitted. The first three are always there, in their places."""

    hypotheses: NDArray[np.intp]
    wirings: Floats  # each takes the encoders to the joints that they really belong to
    has_free_mounting: NDArray[np.bool_]
    chi_squares: Floats  # above the best one's
    start_rad: Floats  # the true angles at encoder zero
    start_std_rad: Floats
    largest_misfits_rad: Floats  # in the direction of gravity
    heading_shifts_rad: Floats  # the largest
    last_axis: Floats  # of FREE_MOUNTING, in the head's axes as the described mounting gives them
    last_axis_std_per_noise: float
    mounting_error_rad: float  # how far that is from the described axis
    scale_errors: Floats  # of FREE_SCALES: by what share each joint turns more than its encoder says
    scale_errors_std: Floats


class Hypotheses:
    """`hidden_pan_rad` is the start of a pan that the chain hides, which no fit can change."""

    def __init__(self, chain: Chain, hidden_pan_rad: float) -> None:
        self._chain, self._hidden_pan_rad = chain, hidden_pan_rad
        n_joints = len(chain)
        wirings = [  # the first is the identity
            np.diag(signs) @ np.eye(n_joints)[list(order)]
            for order in itertools.permutations(range(n_joints))
            for signs in itertools.product((1, -1), repeat=n_joints)
        ]
        # With a free mounting, this one is FREE_MOUNTING again, on a body that faces the other way.
        mirror = np.diag(np.where(chain.axes[:, 2] ** 2 > 0.5, 1, -1))
        remounted = [wiring for wiring in wirings[1:] if (wiring != mirror).any()]
        self._wirings = np.array([wirings[0]] * 2 + wirings + remounted)
        self.all = np.arange(len(self._wirings))
        self._has_free_mounting = (self.all == FREE_MOUNTING) | (self.all >= 2 + len(wirings))

        self._start, self._scales = slice(3, 3 + n_joints), slice(3 + n_joints, 3 + 2 * n_joints)
        self._is_free = free = np.zeros((len(self.all), self._scales.stop))
        free[:, _HEADING] = free[:, self._start] = 1
        free[self._has_free_mounting, _MOUNTING] = free[FREE_SCALES, self._scales] = 1
        free[:, self._start.start] = not chain.hides_pan
        # A turn of the sensor about the last axis is a change of that joint's start, so two others are left.
        self._across_last = np.linalg.svd(chain.axes[-1:])[2][1:]

    def fit(
        self, encoders_rad: Floats, rotations: Floats, noise_rad: float, hypotheses: NDArray[np.intp]
    ) -> Fits:
        """Gauss-Newton steps on all hypotheses at once. The first moves must be of each joint in turn."""
        is_free = self._is_free[hypotheses]
        n_parameters = is_free.shape[1]
        moves = encoders_rad @ self._wirings[hypotheses].mT  # hypothesis × pose × joint
        parameters, mounting_errors = self._guess(encoders_rad, rotations, hypotheses)
        stds = np.full((len(rotations), 3), noise_rad)
        stds[:, 2] = np.hypot(noise_rad, HEADING_BEND_SHARE * np.linalg.norm(encoders_rad, axis=1))
        for _ in range(MAX_ITERATIONS):
            heads, jacobian = self._predict(parameters, moves)
            residuals = rotation_vector(rotations @ (heads @ mounting_errors[:, None]).mT)
            design = (jacobian / stds[..., None]).reshape(len(moves), -1, n_parameters) * is_free[:, None]
            # The ridge holds the fixed parameters, and gives a radian of uncertainty to what no pose has shown.
            covariance = np.linalg.inv(design.mT @ design + np.eye(n_parameters))
            step = (covariance @ design.mT @ (residuals / stds).reshape(len(moves), -1, 1))[..., 0]
            if np.abs(step).max() < noise_rad / 10:  # a further step would change no verdict
                break
            step *= MAX_STEP_RAD / np.maximum(np.abs(step).max(axis=1, keepdims=True), MAX_STEP_RAD)
            parameters += step
            for axis, angles_rad in zip(self._across_last, step[:, _MOUNTING].T, strict=True):
                mounting_errors = rotation_about(axis, angles_rad) @ mounting_errors

        chi_squares = np.sum((residuals / stds) ** 2, axis=(1, 2))
        # Where even the best fit leaves more than the noise explains, that is the noise.
        excess = max(1, np.min(chi_squares / (stds.size - is_free.sum(axis=1))))
        deviations = is_free * np.sqrt(np.diagonal(covariance, axis1=1, axis2=2))
        last_axis = self._chain.axes[-1] @ mounting_errors[FREE_MOUNTING]
        return Fits(
            hypotheses=hypotheses,
            wirings=self._wirings[hypotheses],
            has_free_mounting=self._has_free_mounting[hypotheses],
            chi_squares=(chi_squares - chi_squares.min()) / excess,
            start_rad=wrapped(parameters[:, self._start]),
            start_std_rad=np.sqrt(excess) * deviations[:, self._start],
            largest_misfits_rad=np.linalg.norm(residuals[..., :2], axis=2).max(axis=1),
            heading_shifts_rad=np.abs(residuals[..., 2] - residuals[..., 2].mean(axis=1)[:, None]).max(
                axis=1
            ),
            last_axis=last_axis,
            last_axis_std_per_noise=deviations[FREE_MOUNTING, _MOUNTING].max() / noise_rad,
            mounting_error_rad=float(np.arccos(np.clip(last_axis @ self._chain.axes[-1], -1, 1))),
            scale_errors=parameters[FREE_SCALES, self._scales],
            scale_errors_std=np.sqrt(excess) * deviations[FREE_SCALES, self._scales],
        )

    def _predict(self, parameters: Floats, moves: Floats) -> tuple[Floats, Floats]:
        """The head's orientations, and the axis in the world about which each parameter turns them."""
        angles = parameters[:, None, self._start] + (1 + parameters[:, None, self._scales]) * moves
        bodies = rotation_about(UP, parameters[:, None, _HEADING])
        heads, axes = (bodies @ each for each in self._chain.frames(angles))
        jacobian = np.zeros((*moves.shape[:2], 3, parameters.shape[1]))
        jacobian[..., _HEADING] = UP
        jacobian[..., _MOUNTING] = heads @ self._across_last.T
        jacobian[..., self._start] = axes
        jacobian[..., self._scales] = axes * moves[..., None, :]
        return heads, jacobian

    def _guess(
        self, encoders_rad: Floats, rotations: Floats, hypotheses: NDArray[np.intp]
    ) -> tuple[Floats, Floats]:
        """Starting values, from the world axes about which the first moves turned the head.

        No mounting changes those. The first axis gives the heading, and each further one the angle before it.
        """
        chain, n_joints = self._chain, len(self._chain)
        is_near = np.abs(encoders_rad).max(axis=1) < NEAR_START_RAD
        is_near[: n_joints + 1] = True
        turns = rotation_vector(rotations[is_near][1:] @ rotations[is_near][:-1].mT)
        moves = np.diff(encoders_rad[is_near], axis=0)
        seen = self._wirings[hypotheses] @ np.linalg.lstsq(moves, turns)[0]
        angles = np.zeros((len(hypotheses), 1 + n_joints))  # the heading, then the joints
        frames = np.tile(np.eye(3), (len(hypotheses), 1, 1))
        for joint, before in enumerate([UP, *chain.axes[:-1]]):
            if joint or not chain.hides_pan:
                in_frames = np.einsum("hi,hij->hj", seen[:, joint], frames)
                angles[:, joint] = angle_between(before, chain.axes[joint], in_frames)
                if joint > chain.hides_pan:  # a known mounting leads the fit better than a noisy axis
                    angles[~self._has_free_mounting[hypotheses], joint] = 0
                frames = frames @ rotation_about(before, angles[:, joint])
        rest = frames.mT @ rotations[0]
        angles[:, -1] = angle_about(chain.axes[-1], rest)
        if chain.hides_pan:
            angles[:, 0] = np.sign(chain.axes[0, 2]) * (angles[:, 1] - self._hidden_pan_rad)
            angles[:, 1] = self._hidden_pan_rad

        parameters = np.zeros((len(hypotheses), self._scales.stop))
        parameters[:, _HEADING], parameters[:, self._start] = angles[:, 0], angles[:, 1:]
        mounting_errors = rotation_about(chain.axes[-1], -angles[:, -1]) @ rest
        mounting_errors[~self._has_free_mounting[hypotheses]] = np.eye(3)
        return parameters, mounting_errors
