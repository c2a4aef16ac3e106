"""Calibrates an analogue rate gyro in the head from a rest and from the neck's own motion."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hil_calib.chain import TILT_SWING_PAN, Chain
from hil_calib.poses import NOISE_SIGMAS
from hil_calib.rotation import Floats, finite_array, skew_vector
from hil_calib.stillness import is_still

WINDOW_S = 0.1  # rates are compared as means over this long, which tames the encoders' steps
# either sensor may be the later one; a step is half a cycle at 480 Hz
DELAYS_S = np.linspace(-0.05, 0.05, 101)
MIN_WINDOWS = 20  # five for each of a channel's four coefficients
MIN_RATE_RAD_S = 0.05  # RMS, about the least excited axis; with less, noise sets that axis's scale
MAX_REST_WANDER_RAD_S = 0.003  # the null is no better than this; less would refuse a gyro's own drift
MAX_NULL_SHIFT_RAD_S = 0.02  # looser, since the null in motion is only the regression's constant
# of a channel's RMS signal; more passes clipping, and less refuses a neck with some play
MAX_UNEXPLAINED_SHARE = 0.1
MAX_SCALE_UNCERTAINTY = 0.02  # an uncalibrated scale is a few per cent off, so a vaguer result is no gain
MIN_AXIS_INDEPENDENCE = 0.3  # the axes' smallest singular value, 1 if orthogonal; noise grows by its inverse
MIN_REST_READINGS = 100  # their mean is then known to a tenth of the noise


@dataclass(frozen=True)
class GyroCalibration:
    """The result of `calibrate_gyro`. Use it only if `problems` is empty.

    A channel reads `null + scale * (axis · rate)`, in the readings' own unit: counts or volts.

    Attributes
    ----------
    null, null_std : ndarray, shape (n_channels,)
        The reading at rest, and its standard deviation.
    noise_std : ndarray, shape (n_channels,)
        The standard deviation of one reading.
    scale_per_rad_s, scale_std_per_rad_s : ndarray, shape (n_channels,)
        The reading's change for each rad/s, and its standard deviation.
    axes : ndarray, shape (n_channels, 3)
        A unit row for each channel, in head coordinates.
    delay_s : float
        How far the gyro lags behind the encoders.
    problems : tuple of str
        Each starts with its name and a colon.
    """

    null: Floats
    null_std: Floats
    noise_std: Floats
    scale_per_rad_s: Floats
    scale_std_per_rad_s: Floats
    axes: Floats
    delay_s: float
    problems: tuple[str, ...]

    def rates_rad_s(self, readings: ArrayLike) -> Floats:
        """The head's angular velocity. With under three channels, the part of it that they see."""
        sensitivity = self.scale_per_rad_s[:, None] * self.axes
        centred = finite_array(readings, self.null.shape, "the readings") - self.null
        return centred @ np.linalg.pinv(sensitivity).T


def calibrate_gyro(
    rest_readings: ArrayLike,
    times_s: ArrayLike,
    readings: ArrayLike,
    angles_rad: ArrayLike,
    *,
    axes: ArrayLike = TILT_SWING_PAN,
    reading_range: tuple[float, float] | None = None,
) -> GyroCalibration:
    """Find each channel's null from `rest_readings`, and its scale and axis from a recording of motion.

    Parameters
    ----------
    rest_readings : array_like, shape (n_rest, n_channels)
        At least 100 readings of the head at rest, in counts or volts.
    times_s : array_like, shape (n,)
        The rising times of the motion, which must last 2.2 s or more.
    readings : array_like, shape (n, n_channels)
        The readings at those times, in the same unit.
    angles_rad : array_like, shape (n, n_joints)
        The neck's true angles. Each joint must move in its own rhythm, while the body stands still.
    axes : array_like, shape (n_joints, 3), default y, x and z
        The neck's axes, as for `align_head`.
    reading_range : (float, float), optional
        The converter's lowest and highest reading. Stretches that touch either are left out.

    Returns
    -------
    GyroCalibration
    """
    chain = Chain(axes)
    angles = finite_array(angles_rad, (len(chain),), "the angles")
    rest, times, moving = _checked(rest_readings, times_s, readings, angles)
    problems = []
    edges = np.arange(times[0] - DELAYS_S[0], times[-1] - DELAYS_S[-1], WINDOW_S)
    mean_readings = _window_means(times, _integral(times, moving), edges)
    usable = np.ones(len(mean_readings), dtype=bool)
    if reading_range is not None:
        clipped = ((moving <= reading_range[0]) | (moving >= reading_range[1])).any(axis=1, keepdims=True)
        usable = _window_means(times, _integral(times, clipped.astype(float)), edges)[:, 0] == 0
        if usable.sum() < MIN_WINDOWS:
            problems.append(
                "saturated: the readings are nearly always at the end of their range; move slower"
            )
            usable[:] = True
    mean_readings = mean_readings[usable]

    orientations = chain.rotation(angles)
    turns = _totals(skew_vector(orientations[:-1].mT @ orientations[1:]))

    def regress(delay_s: float) -> tuple[Floats, Floats, Floats]:
        rates = _window_means(times, turns, edges - delay_s)[usable]
        design = np.column_stack([rates, np.ones(len(rates))])
        coefficients = np.linalg.lstsq(design, mean_readings)[0]
        return rates, coefficients, (mean_readings - design @ coefficients).std(axis=0, ddof=4)

    delay_s = float(min(DELAYS_S, key=lambda delay: np.sum(regress(delay)[2] ** 2)))
    rates, coefficients, unexplained = regress(delay_s)
    scale = np.linalg.norm(coefficients[:3], axis=0)
    directions = (coefficients[:3] / np.maximum(scale, 1e-300)).T
    weakest_rate = np.linalg.svd(rates - rates.mean(axis=0), compute_uv=False)[-1] / np.sqrt(len(rates))
    scale_std = unexplained / max(weakest_rate * np.sqrt(len(rates)), 1e-12)
    null, noise_std = rest.mean(axis=0), rest.std(axis=0, ddof=1)

    if weakest_rate < MIN_RATE_RAD_S:
        problems.append("too_little_motion: the head must turn about all three axes, each in its own rhythm")
    else:
        signal = mean_readings.std(axis=0)
        window_noise = noise_std * np.sqrt(np.median(np.diff(times)) / WINDOW_S)
        for channel in range(len(null)):
            rate_unit = scale[channel]
            if np.ptp(moving[:, channel]) == 0 or rate_unit < NOISE_SIGMAS * scale_std[channel]:
                problems.append(f"no_response: channel {channel} does not follow the head's motion")
            elif not is_still(rest[:, channel], MAX_REST_WANDER_RAD_S * rate_unit + noise_std[channel] / 10):
                problems.append(f"not_still: channel {channel} moved or drifted during the rest")
            elif unexplained[channel] > MAX_UNEXPLAINED_SHARE * signal[channel] + 2 * window_noise[channel]:
                problems.append(f"poor_fit: channel {channel} clips or is not linear, or the body moved")
            elif scale_std[channel] > MAX_SCALE_UNCERTAINTY * rate_unit:
                problems.append(f"too_uncertain: channel {channel} needs a longer or faster motion")
            elif abs(coefficients[3, channel] - null[channel]) > MAX_NULL_SHIFT_RAD_S * rate_unit:
                problems.append(f"null_shifted: channel {channel} has another null in motion than at rest")
        if not problems and np.linalg.svd(directions, compute_uv=False)[-1] < MIN_AXIS_INDEPENDENCE:
            problems.append("parallel_axes: the channels do not measure independent directions")

    return GyroCalibration(
        null=null,
        null_std=noise_std / np.sqrt(len(rest)),
        noise_std=noise_std,
        scale_per_rad_s=scale,
        scale_std_per_rad_s=scale_std,
        axes=directions,
        delay_s=delay_s,
        problems=tuple(problems),
    )


def _checked(
    rest_readings: ArrayLike, times_s: ArrayLike, readings: ArrayLike, angles: Floats
) -> tuple[Floats, Floats, Floats]:
    rest = finite_array(rest_readings, (), "the rest readings")
    moving = finite_array(readings, (), "the readings")
    rest, moving = (each[:, None] if each.ndim == 1 else each for each in (rest, moving))
    times = finite_array(times_s, (), "the times")
    if (
        rest.ndim != 2
        or times.ndim != 1
        or moving.shape != (len(times), rest.shape[1])
        or angles.shape[:-1] != times.shape
    ):
        raise ValueError("each time needs a row of angles, and a row of readings with the rest's channels")
    if (np.diff(times) <= 0).any():
        raise ValueError("the times must increase")
    if len(times) < 2 * MIN_WINDOWS or times[-1] - times[0] < (MIN_WINDOWS + 2) * WINDOW_S:
        raise ValueError(f"the motion must last at least {(MIN_WINDOWS + 2) * WINDOW_S:.1f} s")
    if times[-1] - times[0] > len(times) * WINDOW_S / 2:
        raise ValueError(f"the times must be in seconds, with at least {2 / WINDOW_S:g} readings in each")
    if len(rest) < MIN_REST_READINGS:
        raise ValueError(f"the rest must have at least {MIN_REST_READINGS} readings, not {len(rest)}")
    return rest, times, moving


def _totals(increments: Floats) -> Floats:
    """The running sums of each column of `increments`, as a row that starts at zero."""
    return np.ascontiguousarray(np.cumsum(np.insert(increments, 0, 0, axis=0), axis=0).T)


def _integral(times_s: Floats, values: Floats) -> Floats:
    return _totals(np.diff(times_s)[:, None] * (values[1:] + values[:-1]) / 2)


def _window_means(times_s: Floats, totals: Floats, edges_s: Floats) -> Floats:
    """Mean rates between `edges_s`, from what had accrued by each of `times_s`."""
    at_edges = np.column_stack([np.interp(edges_s, times_s, row) for row in totals])
    return np.diff(at_edges, axis=0) / WINDOW_S
