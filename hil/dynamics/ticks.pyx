"""Averages samples of any rate into ticks, and differentiates those, so that fast sampling adds little work."""

cimport cython
from libc.math cimport M_PI, fabs, remainder
from libc.string cimport memcpy, memmove, memset

import numpy as np

cdef double TICK_S = 0.004  # The shortest tick. Rigid bodies do nothing faster.


cdef inline double unwrapped(double change) noexcept nogil:
    """Many drivers report an endless joint within one turn."""
    return change if fabs(change) < M_PI else remainder(change, 2 * M_PI)


@cython.final
cdef class Ticks:
    def __init__(self, int n_joints):
        self.n_joints = n_joints
        self.first, self.sums, self.values = np.zeros((3, 4 * n_joints))
        self.ticks = np.zeros((3, 4 * n_joints))

    cdef void restart(self, double time_s) noexcept nogil:
        self.n_gathered = self.n_ticks = 0
        self.opened_s = time_s - 2 * TICK_S

    cdef bint add(
        self, double time_s, const double* position, const double* velocity, const double* acceleration,
        const double* torque
    ) noexcept nogil:
        """Take a sample, whose velocity and acceleration may be NULL. True if `values` has a new tick."""
        cdef int j, n = self.n_joints
        if self.has_velocity != (velocity != NULL) or self.has_acceleration != (acceleration != NULL):
            self.has_velocity, self.has_acceleration = velocity != NULL, acceleration != NULL
            self.restart(time_s)
        if self.n_gathered == 0:
            self.first_s, self.sum_s = time_s, 0
            memset(&self.sums[0], 0, 4 * n * sizeof(double))
            memcpy(&self.first[0], position, n * sizeof(double))
        self.n_gathered += 1
        self.sum_s += time_s - self.first_s
        for j in range(n):
            self.sums[j] += unwrapped(position[j] - self.first[j])
            self.sums[n + j] += velocity[j] if velocity else 0
            self.sums[2 * n + j] += acceleration[j] if acceleration else 0
            self.sums[3 * n + j] += torque[j]
        if time_s - self.opened_s < TICK_S:
            return False

        memmove(&self.ticks[0, 0], &self.ticks[1, 0], 8 * n * sizeof(double))
        for j in range(4 * n):
            self.ticks[2, j] = self.first[j] + self.sums[j] / self.n_gathered
        self.times_s[0], self.times_s[1] = self.times_s[1], self.times_s[2]
        self.times_s[2] = self.first_s + self.sum_s / self.n_gathered
        self.opened_s, self.n_gathered, self.n_ticks = time_s, 0, min(self.n_ticks + 1, 3)
        if self.n_ticks == 3:
            self.differentiate()
        return self.n_ticks == 3

    cdef void differentiate(self) noexcept nogil:
        """These differences are noisy, but weighted by `span_s` they add up to exact changes of velocity."""
        cdef int j, n = self.n_joints
        cdef double before_s = self.times_s[1] - self.times_s[0], after_s = self.times_s[2] - self.times_s[1]
        cdef double before, after
        self.time_s, self.span_s = self.times_s[1], (before_s + after_s) / 2
        memcpy(&self.values[0], &self.ticks[1, 0], 4 * n * sizeof(double))
        for j in range(n):
            before = unwrapped(self.ticks[1, j] - self.ticks[0, j])
            after = unwrapped(self.ticks[2, j] - self.ticks[1, j])
            if not self.has_velocity:
                self.values[n + j] = (before + after) / (2 * self.span_s)
            if self.has_acceleration:
                continue
            if self.has_velocity:
                self.values[2 * n + j] = (self.ticks[2, n + j] - self.ticks[0, n + j]) / (2 * self.span_s)
            else:
                self.values[2 * n + j] = (after / after_s - before / before_s) / self.span_s
