from libc.math cimport sqrt


cdef inline double length(const double* v) noexcept nogil:
    return sqrt(v[0] * v[0] + v[1] * v[1] + v[2] * v[2])


cdef inline void shorten(double* v, double longest) noexcept nogil:
    cdef double size = length(v)
    cdef int i
    if size > longest:
        for i in range(3):
            v[i] *= longest / size


cdef inline void solve_damped(const double* rows, int n, double damping, double* v) noexcept nogil:
    """v ← (A Aᵀ + λ I)⁻¹ v for the 3 × n matrix A. λ is `damping` times the mean of A Aᵀ's diagonal."""
    cdef double gram[3][3]
    cdef double trace = 1e-30, factor
    cdef int i, j, k
    for i in range(3):
        for k in range(3):
            gram[i][k] = 0
            for j in range(n):
                gram[i][k] += rows[i * n + j] * rows[k * n + j]
        trace += gram[i][i]
    for i in range(3):
        gram[i][i] += damping * trace / 3
    for i in range(3):  # It is positive definite, so elimination needs no pivoting.
        for k in range(3):
            if k != i:
                factor = gram[k][i] / gram[i][i]
                v[k] -= factor * v[i]
                for j in range(3):
                    gram[k][j] -= factor * gram[i][j]
    for i in range(3):
        v[i] /= gram[i][i]
