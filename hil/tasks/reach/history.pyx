"""Vision is tens of milliseconds late, so each image is paired with what held when it was taken."""

import numpy as np


cdef class History:
    def __init__(self, int capacity, int width):
        self.times_s = np.zeros(capacity)
        self.rows = np.zeros((capacity, width))

    cdef void clear(self) noexcept nogil:
        self.count = 0

    cdef double* add(self, double time_s) noexcept nogil:
        """Return the row to fill. Times must rise."""
        cdef long place = self.count % self.times_s.shape[0]
        self.count += 1
        self.times_s[place] = time_s
        return &self.rows[place, 0]

    cdef double time_s(self, long age) noexcept nogil:
        """The time of the row that is `age` before the newest."""
        return self.times_s[(self.count - 1 - age) % self.times_s.shape[0]]

    cdef bint look_up(self, double time_s, double* row) noexcept nogil:
        """Interpolate, or past the end copy the newest. False if the history does not reach back so far."""
        cdef long age, capacity = self.times_s.shape[0]
        cdef const double* before
        cdef const double* after
        cdef double share
        cdef int i
        for age in range(min(self.count, capacity)):
            if self.time_s(age) <= time_s:
                before = after = &self.rows[(self.count - 1 - age) % capacity, 0]
                share = 0
                if age > 0:
                    after = &self.rows[(self.count - age) % capacity, 0]
                    share = (time_s - self.time_s(age)) / (self.time_s(age - 1) - self.time_s(age))
                for i in range(self.rows.shape[1]):
                    row[i] = before[i] + share * (after[i] - before[i])
                return True
        return False
