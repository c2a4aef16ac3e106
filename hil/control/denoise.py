"""Takes a logger's noise out of closely spaced positions, and leaves clean ones as they are.

The filter is a Gaussian, whose weights are all positive: it cannot overshoot, and a pause stays still.
"""

import numpy as np
import scipy  # Its subpackages load on first use, which spares the tasks that give their own derivatives.
from numpy.typing import NDArray

from hil.control.quintic import Array

LOGGED_STEP_S = 0.06  # At longer steps, a count of a 12-bit encoder is worth under 1 rad/s².
MIN_SAMPLES = 12  # Fewer cannot tell noise from motion.
SHORT_STREAM_SAMPLES = 24  # With fewer, a stream's noise is measured too poorly to choose a filter by.
WIDEST_S = 0.04  # The Gaussian's deviation. It halves a motion of 5 Hz, so nothing slower counts as noise.
NARROWEST_STEPS = 0.6  # A narrower one hardly filters.
FINEST_STEP_S = 1e-3  # The planner keeps no closer waypoints, so a finer grid would only cost time.
NOISE_STEP_S = 0.01  # Noise is measured over steps this long, in which a slow encoder's stairs show too.
NOISE_ORDER = 6  # This difference keeps 0.2 % of a sine that has ten samples a period.
NOISE_GAIN = np.sqrt(924)  # Of that difference, for white noise.
RESIDUAL_OVER_NOISE = 2.0  # Stairs are not white, and need this much room.
BLOCK_S = 1.0  # Each is judged alone, so that a long rest does not excuse the blunting of a quick move.
FIT_WIDTHS = 6  # A parabola through this many deviations passes about as much noise as the Gaussian.
# These are times at the speed limit, which is the one scale that every axis has.
LARGEST_CHANGE_S = 0.01  # No waypoint is moved further. It allows for stamps from a clock of 16 ms.
CORNER_CHANGE_S = 5e-4  # The same where the positions are clean but for corners, or an encoder's rare count.
HARMLESS_NOISE_PER_S = 0.002  # Noise over the step squared. It makes about 20 times this acceleration.
# No stream means to reverse an acceleration of this size from one sample to the next.
ROUGH_START_PER_S = 0.5


def logged_runs(times_s: Array) -> list[slice]:
    """The stretches that have enough samples, close enough together, to be filtered."""
    edges = np.flatnonzero(np.diff(times_s, prepend=-np.inf, append=np.inf) > LOGGED_STEP_S)
    long = np.diff(edges) >= MIN_SAMPLES
    return [slice(first, end) for first, end in zip(edges[:-1][long], edges[1:][long], strict=True)]


def resample(times_s: Array, values: Array, at_s: Array) -> Array:
    return np.column_stack([np.interp(at_s, times_s, column) for column in values.T])


def denoise(times_s: Array, positions: Array, speed_limits: Array, is_open: bool) -> tuple[Array, Array]:
    """Each axis under the widest filter that changes it by little more than its noise, and that width or 0.

    The first position is kept. So is the last, unless the run is open, which means that more may follow.
    """
    duration_s = times_s[-1] - times_s[0]
    n_steps = min(len(times_s) - 1, max(MIN_SAMPLES, round(duration_s / FINEST_STEP_S)))
    grid_s, step_s = np.linspace(times_s[0], times_s[-1], n_steps + 1, retstep=True)
    even = resample(times_s, positions, grid_s)
    noise = _noise(even, float(step_s), NOISE_STEP_S)
    undecided = noise.max(axis=0) / step_s**2 > HARMLESS_NOISE_PER_S * speed_limits
    result, widths_s = positions.copy(), np.zeros(len(speed_limits))
    if not undecided.any():
        return result, widths_s
    allowed = speed_limits * np.where(_is_rough_for_long(even, len(noise)), LARGEST_CHANGE_S, CORNER_CHANGE_S)
    width_s = WIDEST_S
    while undecided.any() and width_s >= NARROWEST_STEPS * step_s:
        axes = np.flatnonzero(undecided)
        if width_s < NARROWEST_STEPS * NOISE_STEP_S:  # What this filter cannot take out is no reason for it.
            noise = _noise(even, float(step_s), width_s / NARROWEST_STEPS)
        smooth = _filter(even[:, axes], width_s / step_s, is_open)
        fits = _block_rms(smooth - even[:, axes], len(noise)) <= RESIDUAL_OVER_NOISE * noise[:, axes]
        for axis, curve in zip(axes[fits.all(axis=0)], smooth.T[fits.all(axis=0)], strict=True):
            filtered = scipy.interpolate.CubicSpline(grid_s, curve)(times_s)
            if np.abs(filtered - positions[:, axis]).max() <= allowed[axis]:
                if not is_open:  # The spline may pass a pause by a rounding error.
                    filtered = np.clip(filtered, positions[:, axis].min(), positions[:, axis].max())
                result[:, axis], widths_s[axis], undecided[axis] = filtered, width_s, False
        width_s /= np.sqrt(2)
    return result, widths_s


def denoise_start(times_s: Array, positions: Array, speed_limits: Array) -> tuple[Array, Array]:
    """Like denoise(), for a stream that has just left rest and is too short for its noise to be measured."""
    grid_s, step_s = np.linspace(times_s[0], times_s[-1], len(times_s), retstep=True)
    even = resample(times_s, positions, grid_s)
    from_rest = np.pad(even, ((MIN_SAMPLES, 0), (0, 0)), "edge")
    bends = np.diff(from_rest, 2, axis=0) / step_s**2
    signs = np.sign(bends) * (np.abs(bends) > ROUGH_START_PER_S * speed_limits)
    if np.any(signs[:-1] * signs[1:] < 0):
        width_s = WIDEST_S / 2
        smooth = _filter(from_rest, width_s / step_s, is_open=True)[MIN_SAMPLES:]
        # Strictly, since an abrupt but real start looks the same at first.
        if np.all(np.abs(smooth - even) <= LARGEST_CHANGE_S / 4 * speed_limits):
            return scipy.interpolate.CubicSpline(grid_s, smooth)(times_s), np.full(len(speed_limits), width_s)
    return positions, np.zeros(len(speed_limits))


def _differences(even: Array, stride: int) -> Array:
    for _ in range(NOISE_ORDER):
        even = even[stride:] - even[:-stride]
    return np.asarray(even / NOISE_GAIN)


def _noise(even: Array, step_s: float, over_s: float) -> Array:
    """The noise's deviation for each block and axis, and nowhere less than over the whole run."""
    stride = max(1, min(round(over_s / step_s), len(even) // MIN_SAMPLES))
    n_blocks = max(1, round(len(even) * step_s / BLOCK_S))
    # Stairs that are exactly one stride long show only at another stride.
    noise = np.max(
        [_block_rms(_differences(even, each), n_blocks) for each in {stride, (stride + 1) // 2}], axis=0
    )
    return np.asarray(np.maximum(noise, _block_rms(noise, 1)))


def _is_rough_for_long(even: Array, n_blocks: int) -> NDArray[np.bool_]:
    """For each axis, whether some block has more large differences than a corner or two would make."""
    result = np.zeros(even.shape[1], bool)
    sizes = np.abs(_differences(even, 1))
    overall = _block_rms(sizes, 1)  # Beside which a clean block's rounding errors do not count.
    for block in np.array_split(sizes, n_blocks):
        # Of white noise's differences, 62 % are this large.
        n_large = np.sum(block > np.maximum(_block_rms(block, 1), overall) / 2, axis=0)
        result |= n_large > min(2 * (NOISE_ORDER - 1), len(block) / 3)
    return result


def _block_rms(values: Array, n_blocks: int) -> Array:
    edges = np.linspace(0, len(values), n_blocks + 1).astype(int)
    return np.asarray(np.sqrt(np.add.reduceat(values**2, edges[:-1]) / np.diff(edges)[:, None]))


def _filter(even: Array, width_steps: float, is_open: bool) -> Array:
    radius = int(np.ceil(4 * width_steps))  # Beyond four deviations lies under 0.01 % of the weight.
    padded = np.pad(even, ((radius, radius), (0, 0)), "reflect", reflect_type="odd")
    if is_open:  # A mirror image would pin the curve to the last noisy sample.
        recent = even[-max(4, round(FIT_WIDTHS * width_steps)) :]
        parabolas = np.polyfit(np.arange(-len(recent), 0), recent, 2)
        padded[-radius:] = np.vander(np.arange(radius), 3) @ parabolas
    return np.asarray(
        scipy.ndimage.gaussian_filter1d(padded, width_steps, axis=0, radius=radius)[radius:-radius]
    )
