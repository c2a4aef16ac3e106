"""Tells a sensor's noise from real motion."""

import numpy as np
from numpy.typing import ArrayLike

from hil_calib.rotation import finite_array

N_BLOCKS = 5  # enough for a variance of their means, and long enough to average the noise
MIN_SAMPLES = 2 * N_BLOCKS
# Of measured to expected variance. White noise on three channels exceeds it about once in 10,000.
MAX_VARIANCE_RATIO = 3.5
# A quick shake averages out within a block, but is far smoother than even a filtered sensor's noise.
MAX_SMOOTHNESS = 10.0


def is_still(samples: ArrayLike, tolerance: float) -> bool:
    """Whether the samples' mean wanders no more than white noise explains, or than `tolerance` (RMS).

    The noise is taken from successive differences, which slow motion hardly affects.

    Parameters
    ----------
    samples : array_like, shape (n, ...)
        At least ten, in time order.
    tolerance : float
        The wander that is allowed beyond noise, in the samples' unit.

    Returns
    -------
    bool
    """
    series = finite_array(samples, (), "the samples")
    if len(series) < MIN_SAMPLES:
        raise ValueError(f"judging stillness takes at least {MIN_SAMPLES} samples, not {len(series)}")
    squared_steps = np.diff(series, axis=0) ** 2
    noise_variance = squared_steps.mean() / 2
    block_means = [block.mean(axis=0) for block in np.array_split(series, N_BLOCKS)]
    wander = np.var(block_means, axis=0, ddof=1).mean()
    drifts = wander > MAX_VARIANCE_RATIO * noise_variance * N_BLOCKS / len(series) + tolerance**2
    # For Gaussian noise this median is about the variance, and a short jolt does not raise it.
    usual_step = np.median(squared_steps, axis=0).mean()
    shakes = series.var(axis=0).mean() > MAX_SMOOTHNESS * (usual_step + tolerance**2)
    return not (drifts or shakes)
