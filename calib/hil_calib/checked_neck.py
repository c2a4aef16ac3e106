"""Moves a neck of unknown zero within its limits, and stops at the first pose that the others contradict."""

import math
from collections.abc import Callable
from typing import NoReturn

import numpy as np

from hil_calib import stillness
from hil_calib.diagnosis import find_cause
from hil_calib.evidence import Description, Evidence
from hil_calib.gravity import angles_showing
from hil_calib.hypotheses import AS_DESCRIBED
from hil_calib.poses import AlignmentError, Failure, Measure, Measurement, Pose, Stage
from hil_calib.rotation import Floats, nearest_rotation, rotation_vector, skew_vector

PROBE_TOLERANCES = 4  # the least move whose direction shows through play and the IMU's errors
MAX_RETRACE_RAD = 0.15  # the neck is known to be wrong by then, so its moves stay short
RETRACE_SIGMAS = 16  # of a joint's retraces together, whose axis is then known to about four degrees
MAX_RETRACES = 8  # bounds the time that a very noisy IMU takes
MAX_STILLNESS_TRIES = 10  # a head that has not settled by then is shaking, not ringing down
CANDIDATES_RAD = np.linspace(-np.pi, np.pi, 720, endpoint=False)  # finer than the default tolerance
LEAST_FOLLOWED_SHARE = 0.5  # of a move: midway between a joint that is stuck and one that follows
LARGEST_MISS_SHARE = 0.75  # of a probe: friction leaves a joint a little short, and a stuck one misses by all
STILLNESS_MARGIN = 5  # a wander this many times under the tolerance adds only 2 % to it in quadrature
# noise leaves a mean far nearer to a rotation; zeros or a reflection lie over 1.7 away
LARGEST_PROJECTION = 0.5

SetLimits = Callable[[Floats, Floats], None]


class CheckedNeck:
    """Making one moves each joint a little. After that and every move, `evidence` is of all poses so far."""

    def __init__(self, measure: Measure, description: Description, set_limits: SetLimits | None) -> None:
        self._measure, self._description, self._set_limits = measure, description, set_limits
        self.chain = description.chain
        self._probe_rad = PROBE_TOLERANCES * description.tolerance_rad
        self.poses: list[Pose] = []
        self._targets: list[Floats] = []
        self._visit("start", np.zeros(len(self.chain)))
        self._probe()
        self.evidence = Evidence(description, self.poses, self.noise_rad)
        # A joint that does not move tells nothing, and so contradicts little.
        turns_rad = np.linalg.norm(self._turns(len(self.chain)), axis=1)
        self._verify(is_doubted=turns_rad.min() < self._probe_rad / 2)

    @property
    def encoders(self) -> Floats:
        return np.array([pose.encoders_rad for pose in self.poses])

    @property
    def ups(self) -> Floats:
        return np.array([pose.rotation[2] for pose in self.poses])

    @property
    def noise_rad(self) -> float:
        return math.sqrt(np.mean([pose.noise_rad**2 for pose in self.poses]))

    @property
    def offsets(self) -> Floats:
        return np.asarray(self.evidence.fits.start_rad[AS_DESCRIBED])

    def safe_range(self) -> tuple[Floats, Floats]:
        """The encoder angles that are safe whatever is wrong, or were visited, or are a probe from the start."""
        lower, upper = self.evidence.safe_range()
        probed_lower, probed_upper = self.evidence.described_range()
        return (
            np.min([lower, np.maximum(probed_lower, -self._probe_rad), *self._targets], axis=0),
            np.max([upper, np.minimum(probed_upper, self._probe_rad), *self._targets], axis=0),
        )

    def move(self, stage: Stage, encoders_rad: Floats) -> None:
        """Go as near to these angles as is safe."""
        lower, upper = self.safe_range()
        self._visit(stage, np.clip(encoders_rad, lower, upper), lower, upper)
        self.evidence = Evidence(self._description, self.poses, self.noise_rad, self.evidence.remembered)
        self._verify()

    def fail(self, failure: Failure, explanation: str, joint: str | None = None) -> NoReturn:
        raise AlignmentError(failure, explanation, tuple(self.poses), joint)

    def _probe(self) -> None:
        """Move each joint alone, the surest first, the way that is safer if the description is right."""
        # One reading leaves one unknown: each pan implies the other angles.
        chain, pan = self.chain, self.chain.pan or 0
        pans_rad = np.array(self._description.hidden_pan_rad) if chain.hides_pan else CANDIDATES_RAD
        starts = angles_showing(chain, self.ups[0], pan, pans_rad)
        low, high = self._description.limits_rad.T
        std_rad = max(self.noise_rad, self._description.tolerance_rad / 2)
        outside_rad = np.maximum(np.maximum(low - starts, starts - high), 0)
        rooms_rad = np.stack([starts - low, high - starts], axis=2)  # start × joint × direction
        # A little weight on all of the room breaks ties towards the middle.
        risks = (rooms_rad < self._probe_rad + 3 * std_rad) + 1e-3 / (1 + np.maximum(rooms_rad, 0))
        for _ in chain.names:
            misses = np.sum((chain.up(starts[:, None] + self.encoders) - self.ups) ** 2, axis=(1, 2))
            chi_squares = (misses + np.sum(outside_rad**2, axis=1)) / std_rad**2
            expected = np.tensordot(np.exp((chi_squares.min() - chi_squares) / 4), risks, axes=1)
            target = self._targets[-1].copy()
            expected[target != 0] = np.inf
            if not np.delete(target, pan).all():  # only the others can show the pan
                expected[pan] = np.inf
            joint, is_upward = np.unravel_index(expected.argmin(), expected.shape)
            target[joint] = self._probe_rad if is_upward else -self._probe_rad
            self._visit("check", target)

    def _verify(self, is_doubted: bool = False) -> None:
        """Look again before failing: that tells the causes apart, and clears a false alarm."""
        if is_doubted or self.evidence.refutes_description:
            self._require_motion()
            self.evidence = Evidence(self._description, self.poses, self.noise_rad)
            if self.evidence.refutes_description:
                cause = find_cause(self.evidence)
                self.fail(cause.failure, cause.explanation, cause.joint)

    def _require_motion(self) -> None:
        """Whatever else is wrong, the head must follow each joint."""
        names = self.chain.names
        unmoved = [joint for index, joint in enumerate(names) if self._retrace(index) < LEAST_FOLLOWED_SHARE]
        if len(unmoved) == len(names):
            self.fail(
                "frozen_imu", "the IMU showed no motion of any joint; it is frozen, or the neck has no power"
            )
        if unmoved:
            self.fail(
                "stuck_joint",
                f"the head did not follow the {' and '.join(unmoved)} joint, or by under half of its move",
                unmoved[0],
            )

    def _retrace(self, joint: int) -> float:
        """Move a joint to and fro where it has been before. Return the share of that which the head turns."""
        here = self._targets[-1]
        distances_rad = np.array(self._targets)[:, joint] - here[joint]
        step_rad = np.clip(max(distances_rad, key=abs), -MAX_RETRACE_RAD, MAX_RETRACE_RAD)
        needed = (RETRACE_SIGMAS * self.noise_rad / step_rad) ** 2 * 2
        n_moves = int(np.clip(math.ceil(needed), 1, MAX_RETRACES))
        for index in range(n_moves):
            self._visit("probe", here if index % 2 else here + step_rad * np.eye(len(here))[joint])
        return float(
            np.linalg.norm((-1) ** np.arange(n_moves) @ self._turns(n_moves)) / n_moves / abs(step_rad)
        )

    def _turns(self, n_moves: int) -> Floats:
        """The rotation vectors of the last moves."""
        rotations = np.array([pose.rotation for pose in self.poses[-n_moves - 1 :]])
        return rotation_vector(rotations[1:] @ rotations[:-1].mT)

    def _visit(self, stage: Stage, target_rad: Floats, *safe_rad: Floats) -> None:
        self._targets.append(target_rad)
        if self._set_limits:
            allowed = np.array([*self._targets, *safe_rad])
            self._set_limits(allowed.min(axis=0), allowed.max(axis=0))
        measured = self._take(target_rad)
        gyro_turn_rad = measured.gyro_turn_rad  # a repeat misses the move, and then none is kept
        n_tries = 1
        while not (still := self._mean_if_still(np.asarray(measured.rotations, dtype=np.float64))):
            if n_tries == MAX_STILLNESS_TRIES:
                self.fail("not_still", f"the head was still moving after {MAX_STILLNESS_TRIES} measurements")
            measured, gyro_turn_rad, n_tries = self._take(target_rad), None, n_tries + 1
        rotation, noise_rad = still
        reached_rad = target_rad if measured.encoders_rad is None else measured.encoders_rad
        self.poses.append(
            Pose(
                stage=stage,
                encoders_rad=reached_rad,
                rotation=rotation @ self._description.mounting.T,
                noise_rad=noise_rad,
                gyro_turn_rad=gyro_turn_rad,
            )
        )
        misses_rad = np.abs(reached_rad - target_rad)
        if misses_rad.max() > LARGEST_MISS_SHARE * self._probe_rad:
            joint = self.chain.names[misses_rad.argmax()]
            self.fail(
                "stuck_joint", f"the {joint} joint stopped {misses_rad.max():.2f} rad from its target", joint
            )

    def _take(self, target_rad: Floats) -> Measurement:
        measured = self._measure(target_rad.copy())
        return measured if isinstance(measured, Measurement) else Measurement(measured)

    def _mean_if_still(self, reading: Floats) -> tuple[Floats, float] | None:
        """The IMU's mean orientation and its noise, or None if the head was moving."""
        if reading.shape[-2:] != (3, 3) or reading.size == 0 or not np.isfinite(reading).all():
            self.fail("bad_reading", f"the IMU must give finite 3×3 matrices (the shape was {reading.shape})")
        samples = reading.reshape(-1, 3, 3)
        mean = samples.mean(axis=0)
        rotation = nearest_rotation(mean)
        turns = skew_vector(rotation.T @ samples)
        if len(samples) >= stillness.MIN_SAMPLES:
            if not stillness.is_still(turns, self._description.tolerance_rad / STILLNESS_MARGIN):
                return None
            noise_rad = math.sqrt(turns.var(axis=0, ddof=1).mean() / len(samples))
        else:
            # Noise puts six of a mean's nine dimensions off the rotations; an angle averages two entries.
            noise_rad = math.sqrt(np.sum((mean - rotation) ** 2) / 6 / 2)
        if np.linalg.norm(mean - rotation) > LARGEST_PROJECTION:
            self.fail("bad_reading", "the IMU's mean is far from any rotation matrix")
        return rotation, noise_rad
