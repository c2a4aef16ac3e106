"""From waypoints as they are given to the full states that the loop passes through.

States are waypoint × (position, velocity, acceleration) × axis, with NaN for what is left out.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hil.control import quintic
from hil.control.denoise import (
    LARGEST_CHANGE_S,
    LOGGED_STEP_S,
    SHORT_STREAM_SAMPLES,
    denoise,
    denoise_start,
    logged_runs,
    resample,
)
from hil.control.derivatives import SAMPLED_STEP_S, estimate
from hil.control.quintic import Array

SHORTEST_STEP_S = 0.999e-3  # Closer waypoints are thinned, so that the queue holds about four seconds.
N_SPLINE_PAST = 3  # With one new waypoint, these make a cubic.
# A filtered chunk is joined on over this many deviations, which is as far as the filter reaches.
JOIN_WIDTHS = 4
PEAK_ACCELERATION = 5.77  # Of a quintic from rest to rest, in its distance over its duration squared.
# From rest to the speed limit, where a recording begins or ends in motion. Shorter takes more torque, and longer
# distorts more of the recording.
RAMP_S = 0.5


@dataclass(frozen=True)
class Past:
    """The end of the plan, and the positions that were given just before it, at times up to 0."""

    state: Array
    times_s: Array
    positions: Array


def complete(
    times_s: Array, given: Array, past: Past | None, limits: NDArray[np.void]
) -> tuple[Array, Array]:
    """Times from 0, and their states. With no past, the first waypoint is at time 0 and is left from rest."""
    n_past = 0 if past is None else len(past.times_s)
    is_sampled = times_s[-1] - np.max(times_s[times_s < times_s[-1]], initial=0) <= SAMPLED_STEP_S
    is_lone = n_past == len(times_s) == 1
    is_stated = not np.isnan(given[-1, 1]).any()
    ends_at_rest = not given[-1, 1].any() if is_stated else is_lone or not is_sampled

    all_s, states = _merge_repeats(times_s, given)
    if past is not None:
        earlier = np.full((n_past, *past.state.shape), np.nan)
        earlier[:, 0] = past.positions
        all_s, states = np.concatenate([past.times_s, all_s]), np.concatenate([earlier, states])
    widths_s = _denoise(
        all_s, states, limits["speed"], past, is_open=not (is_stated and ends_at_rest) and is_sampled
    )
    kept = _thin(all_s)
    all_s, states = all_s[kept], states[kept]
    _check_nothing_lost(times_s, given[:, 0], all_s, states[:, 0], limits["speed"])

    start = int(np.searchsorted(all_s, 0))
    first = max(0, start + 1 - N_SPLINE_PAST)
    rest = np.zeros(given.shape[2])
    leaves_pose = past is None and all_s[1] > SAMPLED_STEP_S
    first_velocity = rest if leaves_pose else None
    if past is not None and start == 0 and not widths_s.any():
        first_velocity = past.state[1]
    stops_on_the_spot = ends_at_rest and (is_lone or not is_sampled)
    if ends_at_rest and not stops_on_the_spot:
        states[-1, 1:] = np.nan  # Learn how fast the samples arrive, to slow them down in time.
    ends = first_velocity, rest if stops_on_the_spot else None
    states = estimate(all_s[first:], states[first:], limits, ends)[start - first :]
    all_s = all_s[start:]

    if past is not None:
        if widths_s.any():
            join_s = np.minimum(JOIN_WIDTHS * widths_s, all_s[-1] if is_stated else np.inf)
            offsets = np.where(widths_s > 0, past.state - states[0], 0)
            states += quintic.decay(offsets, np.where(widths_s > 0, join_s, 1), all_s)
        states[0] = past.state
    else:
        all_s, states = _ease_in(all_s, states, limits["speed"])
    if is_lone and all_s[1] <= LOGGED_STEP_S and past is not None and not past.state[1:].any():
        all_s[1] = _first_step_s(all_s[1], states[1, 0] - states[0, 0], limits["speed"])
    if ends_at_rest:
        all_s, states = _reverse(*_ease_in(*_reverse(all_s, states), limits["speed"]))
    return all_s, states


def thin(times_s: Array, states: Array, speed_limits: Array) -> tuple[Array, Array]:
    """Drop waypoints that lie too close together. They lack nothing, and the first is the end of the plan."""
    kept = _thin(times_s)
    if len(kept) < len(times_s):
        _check_nothing_lost(times_s, states[:, 0], times_s[kept], states[kept, 0], speed_limits)
    return times_s[kept], states[kept]


def _merge_repeats(times_s: Array, given: Array) -> tuple[Array, Array]:
    """Waypoints that share a stamp become their mean. The motion's two ends stay exact."""
    unique_s, firsts, counts = np.unique(times_s, return_index=True, return_counts=True)
    merged = np.add.reduceat(given, firsts) / counts[:, None, None]
    merged[[0, -1]] = given[[0, -1]]
    return unique_s, merged


def _denoise(times_s: Array, states: Array, speed_limits: Array, past: Past | None, is_open: bool) -> Array:
    """Filter in place. Return each axis's filter width at time 0."""
    widths_at_start_s = np.zeros(len(speed_limits))
    results = []
    is_short = len(times_s) < SHORT_STREAM_SAMPLES and np.diff(times_s).max() <= LOGGED_STEP_S
    if past is not None and is_open and is_short:
        results = [(slice(None), *denoise_start(times_s, states[:, 0], speed_limits))]
    if not (results and results[0][2].any()):
        results = [
            (run, *denoise(times_s[run], states[run, 0], speed_limits, is_open and run.stop == len(times_s)))
            for run in logged_runs(times_s)
        ]
    for run, positions, widths_s in results:
        states[run, 0] = positions
        states[run, 1:, widths_s > 0] = np.nan  # Those that were given belong to the noisy positions.
        if times_s[run][0] <= 0 < times_s[run][-1]:
            widths_at_start_s = widths_s
    return widths_at_start_s


def _thin(times_s: Array) -> NDArray[np.intp]:
    """The indices of waypoints a step apart. They include the one at time 0 and the last."""
    if np.diff(times_s).min() >= SHORTEST_STEP_S:
        return np.arange(len(times_s))
    start = int(np.searchsorted(times_s, 0))
    before = np.searchsorted(times_s, -SHORTEST_STEP_S * np.arange(1, N_SPLINE_PAST), "right") - 1
    successors = np.searchsorted(times_s, times_s + SHORTEST_STEP_S)
    kept, index = [*np.unique(before[before >= 0]), start], successors[start]
    while index < len(times_s) and successors[index] < len(times_s):
        kept.append(index)
        index = successors[index]
    return np.array([*kept, len(times_s) - 1])


class JumpError(ValueError):
    """Waypoints that are too close in time to be told apart, and too far apart to be one."""

    def __init__(self, axis: int, time_s: float, size: float) -> None:
        super().__init__(axis, time_s, size)
        self.axis, self.time_s, self.size = axis, time_s, size


def _check_nothing_lost(
    times_s: Array, positions: Array, kept_s: Array, kept: Array, speed_limits: Array
) -> None:
    allowed_s = np.full(len(times_s), SHORTEST_STEP_S)
    is_near = np.diff(kept_s) <= LOGGED_STEP_S
    if len(kept_s) > 2:
        is_logged = np.append(is_near, False) | np.append(False, is_near)
        allowed_s[is_logged[np.searchsorted(kept_s, times_s)]] = LARGEST_CHANGE_S
    misses = np.abs(resample(kept_s, kept, times_s) - positions)
    if (lost := misses > allowed_s[:, None] * speed_limits).any():
        row, axis = np.argwhere(lost)[0]
        raise JumpError(axis, times_s[row], misses[row, axis])


def _first_step_s(step_s: float, distances: Array, speed_limits: Array) -> float:
    """A stream's first sample may be all noise, but it must be reached, since it may also be the last."""
    at_limit_s = np.max(np.abs(distances) / speed_limits)
    if at_limit_s > min(step_s, SHORTEST_STEP_S):  # More than noise.
        return step_s
    return max(step_s, float(np.sqrt(PEAK_ACCELERATION * at_limit_s * RAMP_S)))


def _ease_in(times_s: Array, states: Array, speed_limits: Array) -> tuple[Array, Array]:
    """Leave the first waypoint from rest. If it is in motion, play the path's first stretch at a rising pace."""
    speed_share = np.max(np.abs(states[0, 1]) / speed_limits)
    stretch_s = min(speed_share * RAMP_S / 2, times_s[-1] / 2)
    # Reaching a speed within one step takes a peak acceleration of four times the mean.
    is_needed = 4 * speed_share / times_s[1] > 1 / RAMP_S and times_s[1] <= SAMPLED_STEP_S
    if is_needed and speed_share <= 1:  # What is too fast must be refused, not slowed.
        end = int(np.searchsorted(times_s, stretch_s))
        stretch_s = times_s[end]
        paces = np.sqrt(times_s[:end] / stretch_s)[:, None]
        states[:end, 2] = states[:end, 2] * paces**2 + states[:end, 1] / (2 * stretch_s)
        states[:end, 1] *= paces
        times_s = np.concatenate([2 * stretch_s * paces[:, 0], times_s[end:] + stretch_s])
    states[0, 1:] = 0
    return times_s, states


def _reverse(times_s: Array, states: Array) -> tuple[Array, Array]:
    return times_s[-1] - times_s[::-1], states[::-1] * np.array([[1], [-1], [1]])
