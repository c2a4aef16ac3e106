"""Pairs the samples of an encoder stream and an IMU stream that share a clock but not their instants."""

import numpy as np
from numpy.typing import ArrayLike

from hil_calib.rotation import Floats, finite_array, wrapped

MEMORY_S = 2.0  # how far one stream may run ahead of the other between calls, which bounds the memory
MAX_GAP_S = 0.1  # over a longer gap, a neck's motion is no longer near a straight line


class StreamPairer:
    """Interpolates the joint angles at the instant of each IMU sample.

    Streams may come whole or in pieces. An IMU sample waits until the encoders have passed it.

    Parameters
    ----------
    imu_delay_s : float, default 0
        How much later an orientation is stamped than it was true.
    max_gap_s : float, default 0.1
        An IMU sample is dropped if the encoder samples around it are further apart.
    n_joints : int, default 3

    Attributes
    ----------
    n_dropped : int
        The IMU samples that could not be paired.
    """

    def __init__(self, imu_delay_s: float = 0.0, max_gap_s: float = MAX_GAP_S, n_joints: int = 3) -> None:
        if not (abs(imu_delay_s) < MEMORY_S and max_gap_s > 0):
            raise ValueError(f"imu_delay_s must be within ±{MEMORY_S} s, and max_gap_s positive")
        self.imu_delay_s = imu_delay_s
        self.max_gap_s = max_gap_s
        self.n_dropped = 0
        self._encoder_times, self._angles = np.empty(0), np.empty((0, n_joints))
        self._imu_times, self._rotations = np.empty(0), np.empty((0, 3, 3))

    def pair(
        self, encoder_times_s: ArrayLike, angles_rad: ArrayLike, imu_times_s: ArrayLike, rotations: ArrayLike
    ) -> tuple[Floats, Floats]:
        """Take the next piece of each stream, and return the angles and rotations that can now be paired."""
        encoder_times, angles = _extend(
            self._encoder_times, self._angles, encoder_times_s, angles_rad, "encoder"
        )
        imu_times, matrices = _extend(self._imu_times, self._rotations, imu_times_s, rotations, "IMU")
        instants = imu_times - self.imu_delay_s

        paired = np.zeros(len(instants), dtype=bool)
        waiting = ~paired
        paired_angles = angles[:0]
        if len(encoder_times):
            waiting = instants > encoder_times[-1]
            after = np.searchsorted(encoder_times, instants).clip(max=len(encoder_times) - 1)
            before = np.searchsorted(encoder_times, instants, side="right") - 1
            paired = (
                ~waiting & (before >= 0) & (encoder_times[after] - encoder_times[before] <= self.max_gap_s)
            )
            before, after = before[paired], after[paired]
            span_s = np.maximum(encoder_times[after] - encoder_times[before], 1e-300)
            share = (instants[paired] - encoder_times[before]) / span_s
            # The short way round, for an encoder that wraps at ±π.
            travel = wrapped(angles[after] - angles[before])
            paired_angles = angles[before] + share[:, None] * travel
            recent = encoder_times >= encoder_times[-1] - MEMORY_S
            self._encoder_times, self._angles = encoder_times[recent], angles[recent]

        waiting &= instants >= instants.max(initial=-np.inf) - MEMORY_S
        self._imu_times, self._rotations = imu_times[waiting], matrices[waiting]
        self.n_dropped += int(np.sum(~paired & ~waiting))
        return paired_angles, matrices[paired]


def _extend(
    old_times: Floats, old_values: Floats, times_s: ArrayLike, values: ArrayLike, stream: str
) -> tuple[Floats, Floats]:
    new_times = finite_array(times_s, (), f"the {stream} times").ravel()
    if not len(new_times) and not np.size(values):
        return old_times, old_values
    shape = old_values.shape[1:]
    new_values = finite_array(values, shape, f"the {stream} samples").reshape(-1, *shape)
    if len(new_times) != len(new_values):
        raise ValueError(f"there are {len(new_times)} {stream} times for {len(new_values)} samples")
    times = np.concatenate([old_times, new_times])
    if (np.diff(times) < 0).any():
        raise ValueError(f"the {stream} times go backwards")
    return times, np.concatenate([old_values, new_values])
