"""What the targets so far say: where the target is between messages, and how much smoothing they need."""

cimport cython
from libc.math cimport exp, fabs, fmax, fmin, sqrt

from hil_drivers.cycle cimport clamp

import numpy as np

# A stream counts as slow and noisy until it has shown otherwise, which takes a quick one some five messages.
cdef double FIRST_INTERVAL_S = 0.1
cdef double INTERVAL_MEMORY_S = 2  # Long enough that one lost message of a slow stream hardly changes the delay.
# Each lag, in intervals. With less, a message that is most of an interval late shows as a jolt.
cdef double LAG_INTERVALS = 0.75
# A target is carried forward this far, so a lost message leaves no step. Further would overshoot when they end.
cdef double BRIDGED_INTERVALS = 2
cdef double NOISE_RAD_S2 = 0.1  # The RMS acceleration that noise may cause. A slide has m in place of rad.
# Through four equal lags τ, white noise of σ in samples T apart makes an RMS acceleration of σ √(T / 32) / τ^2.5.
# Three quarters of its third differences lie within 5.14 σ.
cdef double NOISE_GAIN = 1 / (5.14 * sqrt(32))
cdef double QUARTILE_ODDS = 3
cdef double NOISE_MEMORY_S = 0.7  # A noise's lag falls by the factor e in this time, and rises three times as fast.
cdef double LARGEST_NOISE_STEP = 0.05  # For one message: a jump of the target is no noise.
# Beyond the longest, a brisk motion that is sampled slowly would pass for noise. From the shortest it recovers soon.
cdef double SHORTEST_NOISE_LAG_S = 0.004, LONGEST_NOISE_LAG_S = 0.05


@cython.final
cdef class TargetStream:
    def __init__(self, int n_joints):
        self.n_joints = n_joints
        self.recent, self.slopes = np.zeros((4, n_joints)), np.zeros((2, n_joints))
        self.velocity, self.noise_lags_s = np.zeros((2, n_joints))
        self.restart()

    cdef void restart(self) noexcept nogil:
        self.n_received, self.age_s, self.interval_s = 0, 0, FIRST_INTERVAL_S
        self.slopes[:, :] = 0
        self.noise_lags_s[:] = LONGEST_NOISE_LAG_S

    cdef void receive(self, const double* target) noexcept nogil:
        """A repeated target only says to stay. It may come from a slow source, through a quick sender."""
        cdef bint is_repeat = self.n_received > 0
        cdef double gap_s = self.age_s, slope
        cdef int j, k
        for j in range(self.n_joints):
            is_repeat &= target[j] == self.recent[0, j]
        self.velocity[:] = 0
        if is_repeat:
            return
        self.n_received, self.age_s = self.n_received + 1, 0
        if self.n_received > 1:
            # After a pause, the gap says nothing of the rate.
            gap_s = fmin(gap_s, fmax(4 * self.interval_s, 2 * FIRST_INTERVAL_S))
            self.interval_s += (gap_s - self.interval_s) * fmax(
                1.0 / self.n_received, fmin(self.interval_s / INTERVAL_MEMORY_S, 0.5)
            )
        for j in range(self.n_joints):
            for k in range(3, 0, -1):
                self.recent[k, j] = self.recent[k - 1, j] if self.n_received > 1 else target[j]
            self.recent[0, j] = target[j]
            # Messages that arrive in a bunch were not sent in one.
            slope = (target[j] - self.recent[1, j]) / fmax(gap_s, self.interval_s)
            self.slopes[1, j], self.slopes[0, j] = self.slopes[0, j], slope
            # The gentler of two slopes that agree, so a single jump is not carried on.
            self.velocity[j] = clamp(slope, fmin(self.slopes[1, j], 0), fmax(self.slopes[1, j], 0))
            if self.n_received >= 4:
                self.measure_noise(j, gap_s)

    cdef void measure_noise(self, int j, double gap_s) noexcept nogil:
        """Move the joint's lag towards the upper quartile of those that single messages call for."""
        cdef double roughness = self.recent[0, j] - 3 * (self.recent[1, j] - self.recent[2, j]) - self.recent[3, j]
        cdef double lag_s = self.noise_lags_s[j], step = fmin(gap_s / NOISE_MEMORY_S, LARGEST_NOISE_STEP)
        cdef bint is_rough = NOISE_GAIN * fabs(roughness) * sqrt(self.interval_s / lag_s) > NOISE_RAD_S2 * lag_s * lag_s
        lag_s *= exp(QUARTILE_ODDS * step if is_rough else -step)
        self.noise_lags_s[j] = clamp(lag_s, SHORTEST_NOISE_LAG_S, LONGEST_NOISE_LAG_S)

    cdef double position(self, int j) noexcept nogil:
        return self.recent[0, j] + self.velocity[j] * fmin(self.age_s, BRIDGED_INTERVALS * self.interval_s)

    cdef double lag_s(self) noexcept nogil:
        """One for all joints, or they would leave the path that the targets trace."""
        cdef double lag_s = LAG_INTERVALS * self.interval_s
        cdef int j
        for j in range(self.n_joints):
            lag_s = fmax(lag_s, self.noise_lags_s[j])
        return lag_s
