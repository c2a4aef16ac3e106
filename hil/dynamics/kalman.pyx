"""A Kalman filter over the model's parameters, for one scalar measurement at a time.

Only the lower triangle of the covariance is kept, which halves the work and keeps it symmetric to the last bit.
"""

cimport cython
from libc.math cimport fmax

import numpy as np


cdef inline void add_scaled(double* out, double factor, const double* values, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] += factor * values[i]


cdef inline double times_line(
    const Columns* at, const double* row, const double* line, Py_ssize_t end
) noexcept nogil:
    """The row times one line of the covariance, over the parameters before `end`."""
    return (
        dot(row, line + at.body, min(at.n_body, end - at.body))
        + dot(row + at.n_body, line + at.own, min(at.n_own, end - at.own))
    )


cdef inline Py_ssize_t parameter(const Columns* at, Py_ssize_t k) noexcept nogil:
    return at.body + k if k < at.n_body else at.own + k - at.n_body


@cython.final
cdef class Kalman:
    def __init__(self, mean, variance, block):
        """`block` is the first parameter of each one's block. Blocks are independent of each other."""
        index = np.arange(len(mean))
        ends = np.cumsum(index - block + 1)
        packed = np.zeros(ends[len(ends) - 1])
        packed[ends - 1] = variance
        self.mean, self.packed, self.gain = np.array(mean, dtype=float), packed, np.zeros(len(mean))
        self.line = ends - 1 - index

    def covariance(self, Py_ssize_t start, Py_ssize_t end):
        """That of a run of parameters within one block."""
        index = np.arange(start, end)
        lines = np.asarray(self.line)[np.maximum.outer(index, index)]
        return np.asarray(self.packed)[lines + np.minimum.outer(index, index)]

    cdef double* variance_of(self, Py_ssize_t i) noexcept nogil:
        return &self.packed[self.line[i] + i]

    cdef double predict(self, const Columns* at, const double* row) noexcept nogil:
        return row_times(at, row, &self.mean[0])

    cdef double spread(self, const Columns* at, const double* row) noexcept nogil:
        """The variance of `predict`."""
        cdef const double* line
        cdef double total = 0
        cdef Py_ssize_t i, k
        for k in range(at.n_body + at.n_own):
            if row[k] != 0:
                i = parameter(at, k)
                line = &self.packed[self.line[i]]
                total += row[k] * (2 * times_line(at, row, line, i) + row[k] * line[i])
        return fmax(total, 0)

    cdef double observe(self, const Columns* at, const double* row, double error, double noise) noexcept nogil:
        """Learn a measurement of variance `noise` that is `error` above the prediction. Return the earlier `spread`."""
        cdef double* gain = &self.gain[0]
        cdef double spread
        cdef Py_ssize_t i, k
        for i in range(at.block, at.block_end):
            gain[i] = times_line(at, row, &self.packed[self.line[i]], i + 1)
        for k in range(at.n_body + at.n_own):
            if row[k] != 0:
                i = parameter(at, k)
                add_scaled(gain + at.block, row[k], &self.packed[self.line[i] + at.block], i - at.block)
        spread = fmax(times_line(at, row, gain, at.block_end), 0)
        self.correct(at, error, spread + noise)
        return spread

    cdef void add_precision(self, const Columns* at, Py_ssize_t i, double value, double precision) noexcept nogil:
        """Strengthen the prior that parameter i is `value`, or weaken it if `precision` is negative.

        For a constant parameter the result is as if the filter had had that prior from the start.
        """
        cdef Py_ssize_t k
        for k in range(at.block, at.block_end):
            self.gain[k] = self.packed[self.line[max(i, k)] + min(i, k)]
        self.correct(at, value - self.mean[i], self.gain[i] + 1 / precision)

    cdef void fade(self, const Columns* at, Py_ssize_t i, double kept, double variance) noexcept nogil:
        """Parameter i becomes `kept` × itself, plus an unknown of mean zero and this variance."""
        cdef double* own = self.variance_of(i)
        cdef Py_ssize_t k
        for k in range(at.block, at.block_end):
            self.packed[self.line[max(i, k)] + min(i, k)] *= kept
        own[0] = kept * own[0] + variance
        self.mean[i] *= kept

    cdef void rescale(self, const Columns* at, double factor) noexcept nogil:
        cdef double* packed = &self.packed[0]
        cdef Py_ssize_t k
        for k in range(self.line[at.block] + at.block, self.line[at.block_end - 1] + at.block_end):
            packed[k] *= factor

    cdef void correct(self, const Columns* at, double error, double variance) noexcept nogil:
        cdef const double* gain = &self.gain[at.block]
        cdef double inverse = 1 / variance
        cdef Py_ssize_t i
        add_scaled(&self.mean[at.block], error * inverse, gain, at.block_end - at.block)
        for i in range(at.block_end - at.block):
            add_scaled(&self.packed[self.line[at.block + i] + at.block], -gain[i] * inverse, gain, i + 1)
