"""What a shake shows of a joint. All is in the drive's own readings, whatever those really stand for."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from hil.check.bench import DITHER, Trial
from hil.core.axes import Array

SMOOTHING_RAD = 0.4  # Of the sine's phase. It takes the encoder's noise out, and only a twelfth of the sine.
# Friction that sticks acts partly as a spring, which hides inertia. This share of it may pass for either.
FRICTION_DOUBT = 0.5
COMMAND_DOUBT_S = 0.003  # Where no torque is measured, how well the time of a command's effect is known.
LONGEST_DELAY_S = 0.1
CLEAR_PEAK = 5  # Standard deviations. Among 50 lags, noise gets there once in 10^5 times.


class Response(NamedTuple):
    swing: float  # The reading's amplitude.
    load: float  # The mean torque.
    friction: (
        float  # The amplitude of the torque that goes with the velocity. Negative if it goes against it.
    )
    inertia: float  # Torque over acceleration,
    inertia_doubt: float  # and how far that may be off.


def swing_of(trial: Trial) -> float:
    return float(np.sqrt(2) * trial["position_measured"].std())


def acceleration(trial: Trial, rest: float, step: float) -> float:
    """Of a reading that has just left its rest by a step. The root of its travel grows evenly with time."""
    times_s, firsts = np.unique(trial["sampled_at_s"], return_index=True)
    travel = trial["position_measured"][firsts] - rest
    if len(travel) < 3:
        return float(np.copysign(np.finfo(float).tiny, travel[-1]))
    start = min(int(np.argmax(np.abs(travel) > step / 4)), len(travel) - 2)
    slope = np.polyfit(times_s[start:] - times_s[-1], np.sqrt(np.abs(travel[start:])), 1)[0]
    return float(np.copysign(2 * slope**2, travel[-1]))


def _on_even_times(trial: Trial, values: Array, times_s: Array, period_s: float) -> Array:
    """A slow drive repeats its samples, and a late cycle leaves a gap."""
    known_s, firsts = np.unique(times_s, return_index=True)
    cycles_s = trial.rows["time_s"]
    return np.asarray(np.interp(np.arange(cycles_s[0], cycles_s[-1], period_s), known_s, values[firsts]))


def response(trial: Trial, rate_rad_s: float, period_s: float, *, is_measured: bool) -> Response:
    """Over whole swings, friction of any shape is orthogonal to acceleration, so least squares parts the two."""
    sampled_s = trial["sampled_at_s"] - trial["reply_delay_cycles"] * period_s
    position = _on_even_times(trial, trial["position_measured"], sampled_s, period_s)
    if is_measured:
        torque = _on_even_times(trial, trial["torque_measured"], sampled_s, period_s)
    else:
        torque = _on_even_times(trial, trial["torque_applied"], trial.rows["time_s"] + period_s, period_s)
    width = max(SMOOTHING_RAD / rate_rad_s / period_s, 1)
    inner = slice(round(4 * width) + 2, -round(4 * width) - 2)
    position = gaussian_filter1d(position - position.mean(), width)
    velocity = np.gradient(position, period_s)
    acceleration = np.diff(position, 2, prepend=0, append=0) / period_s**2
    columns = np.column_stack([np.ones_like(position), velocity, acceleration])[inner]
    load, damping, inertia = np.linalg.lstsq(columns, gaussian_filter1d(torque, width)[inner])[0]
    speed, size = np.sqrt(2) * columns[:, 1:].std(axis=0)
    doubt = (
        abs(damping) * speed / size * (FRICTION_DOUBT + (0 if is_measured else COMMAND_DOUBT_S * rate_rad_s))
    )
    return Response(swing_of(trial), load, damping * speed, inertia, doubt)


def torque_delay_s(trial: Trial, period_s: float, *, is_measured: bool) -> float | None:
    """From a command to the first reading that shows it, by the dither. None if no lag stands out."""
    effect = (
        trial["torque_measured"] if is_measured else np.diff(trial["position_measured"], 2, prepend=[0, 0])
    )
    changes, dither = np.diff(effect)[2:], np.sign(trial.state[3:, DITHER])
    lags = np.arange(min(round(LONGEST_DELAY_S / period_s), len(changes) // 2))
    matches = np.array(
        [changes[lag:] @ dither[: len(dither) - lag] / np.sqrt(len(dither) - lag) for lag in lags]
    )
    matches = np.abs(matches)
    if matches.max() <= CLEAR_PEAK * changes.std():
        return None
    return float(np.argmax(matches > matches.max() / 2) * period_s)


def position_delay_s(trial: Trial, rate_rad_s: float) -> float:
    """By how long the reading follows the positions that were sent, from the phase of the sine."""
    wave = np.exp(-1j * rate_rad_s * trial.rows["time_s"]) * np.hanning(trial.rows.n_cycles)
    sent, read = (trial[name] - trial[name].mean() for name in ("position_applied", "position_measured"))
    return float(max(np.angle((sent @ wave) / (read @ wave) / 1j) + np.pi / 2, 0) / rate_rad_s)
