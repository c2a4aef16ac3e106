# Where one joint's row of the regressor has values: in two runs of parameters, within one block of the covariance.
# The row itself holds the `n_body` values of the first run, and then the `n_own` of the second.
cdef struct Columns:
    Py_ssize_t body, n_body, own, n_own, block, block_end
    Py_ssize_t has_links  # Whether the first run is of inertial parameters.


cdef inline double dot(const double* a, const double* b, Py_ssize_t n) noexcept nogil:
    """Four sums, since the compiler may not reorder one."""
    cdef double s0 = 0, s1 = 0, s2 = 0, s3 = 0
    cdef Py_ssize_t i = 0
    while i + 4 <= n:
        s0 += a[i] * b[i]
        s1 += a[i + 1] * b[i + 1]
        s2 += a[i + 2] * b[i + 2]
        s3 += a[i + 3] * b[i + 3]
        i += 4
    while i < n:
        s0 += a[i] * b[i]
        i += 1
    return (s0 + s2) + (s1 + s3)


cdef inline double row_times(const Columns* at, const double* row, const double* parameters) noexcept nogil:
    return dot(row, parameters + at.body, at.n_body) + dot(row + at.n_body, parameters + at.own, at.n_own)


cdef class Kalman:
    cdef readonly double[::1] mean
    cdef readonly double[::1] packed  # The lower triangle of each block of the covariance, row by row.
    cdef Py_ssize_t[::1] line  # Covariance (i, k), for k ≤ i in i's block, is packed[line[i] + k].
    cdef double[::1] gain

    cdef double* variance_of(self, Py_ssize_t i) noexcept nogil
    cdef double predict(self, const Columns* at, const double* row) noexcept nogil
    cdef double spread(self, const Columns* at, const double* row) noexcept nogil
    cdef double observe(self, const Columns* at, const double* row, double error, double noise) noexcept nogil
    cdef void add_precision(self, const Columns* at, Py_ssize_t i, double value, double precision) noexcept nogil
    cdef void fade(self, const Columns* at, Py_ssize_t i, double kept, double variance) noexcept nogil
    cdef void rescale(self, const Columns* at, double factor) noexcept nogil
    cdef void correct(self, const Columns* at, double error, double variance) noexcept nogil
