"""How a prediction of torques is scored: without the sensors' noise, which no model can predict."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import signal

from hil.dynamics.rows import stretches
from hil.recordings import JointRecording

Floats = NDArray[np.float64]

CUTOFF_HZ = 6  # Arms hardly move faster, and the noise of motor currents and differences lies above it.
EDGE_S = 0.2  # About the filter's settling time.
FEWEST_ROWS = 16  # The filter pads each end with fifteen.


def part_of(recording: JointRecording, rows: slice) -> JointRecording:
    return replace(
        recording,
        times_s=recording.times_s[rows],
        positions=recording.positions[rows],
        velocities=None if recording.velocities is None else recording.velocities[rows],
        torques=recording.torques[rows],
    )


def scored_stretches(times_s: Floats) -> Iterator[slice]:
    """The runs of rows without a gap that are long enough to be filtered."""
    for rows in stretches(times_s):
        if len(times_s[rows]) >= FEWEST_ROWS and np.ptp(times_s[rows]) > 3 * EDGE_S:
            yield rows


def evenly(times_s: Floats, values: Floats) -> tuple[Floats, Floats]:
    even_s = np.linspace(times_s[0], times_s[-1], len(times_s))
    return even_s, np.column_stack([np.interp(even_s, times_s, column) for column in values.T])


def low_pass(even_s: Floats, values: Floats, cutoff_hz: float = CUTOFF_HZ) -> Floats:
    """A zero-phase Butterworth filter of the fourth order. Rows too sparse to hold its cutoff pass as they are."""
    rate_hz = 1 / (even_s[1] - even_s[0])
    if rate_hz <= 2 * cutoff_hz:
        return values
    return np.asarray(
        signal.sosfiltfilt(signal.butter(4, cutoff_hz, fs=rate_hz, output="sos"), values, axis=0)
    )


def inside(times_s: Floats) -> NDArray[np.bool_]:
    return np.asarray((times_s > times_s[0] + EDGE_S) & (times_s < times_s[-1] - EDGE_S))


def filtered(times_s: Floats, values: Floats) -> tuple[Floats, Floats]:
    """One stretch, resampled evenly, low-passed, and without its ends."""
    even_s, resampled = evenly(times_s, values)
    return even_s[inside(even_s)], low_pass(even_s, resampled)[inside(even_s)]


def rms(errors: list[Floats]) -> Floats:
    """For each joint, over the rows of several stretches."""
    return np.asarray(np.sqrt(sum(np.sum(each**2, axis=0) for each in errors) / sum(map(len, errors))))
