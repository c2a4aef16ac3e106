"""Makes a training sample in every cycle from images that come late and far less often.

Hand and joints are read at the same instants and differenced over the same sliding window, which keeps
ẋ = J θ̇ true of the result.
"""

from libc.math cimport fmin

import numpy as np

# Three images at 30 Hz. Shorter gives noisier velocities, and longer averages the babbling sines away.
cdef double WINDOW_S = 0.1


cdef class Sampler:
    def __init__(self, Joints joints, HandTarget target):
        capacity, n = target.history.times_s.shape[0], joints.count
        self.joints, self.target = joints, target
        self.cycles, self.images = History(capacity, 3 * n), History(capacity, 3 * n + 6)
        self.ends = np.zeros((3, 3 * n + 6))
        self.pulled, self.position, self.velocity, self.commanded = np.zeros((4, n))

    cdef void restart(self, Cycle* cycle) noexcept nogil:
        self.cycles.clear()
        self.images.clear()
        self.suspect_at_s = cycle.now_s

    cdef bint take(self, const double* pull, bint is_suspect, Cycle* cycle) noexcept nogil:
        """Add this cycle. Return whether there is a sample that rests on sound cycles alone."""
        cdef int i, j, n = self.joints.count
        cdef double* row = self.cycles.add(cycle.now_s)
        for j in range(n):
            self.pulled[j] += pull[j] * cycle.elapsed_s
            row[j], row[n + j] = self.joints.position[j], self.joints.position[j] - self.pulled[j]
            row[2 * n + j] = self.joints.position_desired[j] - self.pulled[j]
        if is_suspect or cycle.suspect or not self.target.hand.seen[0]:
            self.suspect_at_s = cycle.now_s
        if self.target.hand.sampled_at_s[0] > self.imaged_at_s:
            self.note_image(cycle)
        if self.images.count < 2:
            return False

        cdef double end_s = fmin(self.images.time_s(1) + cycle.now_s - self.arrived_at_s, self.images.time_s(0))
        if end_s - WINDOW_S <= self.suspect_at_s:
            return False
        for i in range(3):
            if not self.images.look_up(end_s + (i - 2) * WINDOW_S / 2, &self.ends[i, 0]):
                return False
        for j in range(n):
            self.position[j] = self.ends[1, j]
            self.velocity[j], self.commanded[j] = self.rate(n + j), self.rate(2 * n + j)
        for i in range(3):
            self.hand_velocity[i], self.target_velocity[i] = self.rate(3 * n + i), self.rate(3 * n + 3 + i)
        return True

    cdef double rate(self, int column) noexcept nogil:
        return (self.ends[2, column] - self.ends[0, column]) / WINDOW_S

    cdef void note_image(self, Cycle* cycle) noexcept nogil:
        cdef int i, n = self.joints.count
        self.imaged_at_s, self.arrived_at_s = self.target.hand.sampled_at_s[0], cycle.now_s
        cdef double* row = self.images.add(self.imaged_at_s)
        for i in range(3):
            row[3 * n + i] = self.target.hand.measured[i]
        if not (
            self.imaged_at_s > self.suspect_at_s
            and self.cycles.look_up(self.imaged_at_s, row)
            and self.target.history.look_up(self.imaged_at_s, row + 3 * n + 3)
        ):
            self.images.clear()
