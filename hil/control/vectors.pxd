# Small vectors: by value in three dimensions, and in place in arrays.

from libc.math cimport sqrt


cdef struct Vector:
    double x, y, z


cdef inline Vector vector(const double* v) noexcept nogil:
    return Vector(x=v[0], y=v[1], z=v[2])


cdef inline Vector add(Vector a, Vector b) noexcept nogil:
    return Vector(x=a.x + b.x, y=a.y + b.y, z=a.z + b.z)


cdef inline Vector scale(double factor, Vector a) noexcept nogil:
    return Vector(x=factor * a.x, y=factor * a.y, z=factor * a.z)


cdef inline Vector cross(Vector a, Vector b) noexcept nogil:
    return Vector(x=a.y * b.z - a.z * b.y, y=a.z * b.x - a.x * b.z, z=a.x * b.y - a.y * b.x)


cdef inline Vector into(const double* axes, Vector a) noexcept nogil:
    """Turn a vector from the world's axes into a body's."""
    return Vector(
        x=axes[0] * a.x + axes[3] * a.y + axes[6] * a.z,
        y=axes[1] * a.x + axes[4] * a.y + axes[7] * a.z,
        z=axes[2] * a.x + axes[5] * a.y + axes[8] * a.z,
    )


cdef inline double length(const double* v) noexcept nogil:
    return sqrt(v[0] * v[0] + v[1] * v[1] + v[2] * v[2])


cdef inline double distance(const double* one, const double* other, int count) noexcept nogil:
    cdef double total = 0
    cdef int i
    for i in range(count):
        total += (one[i] - other[i]) * (one[i] - other[i])
    return sqrt(total)


cdef inline void shorten(double* v, double longest) noexcept nogil:
    cdef double size = length(v)
    cdef int i
    if size > longest:
        for i in range(3):
            v[i] *= longest / size


cdef inline void solve_damped(const double* rows, int n, double damping, double* v) noexcept nogil:
    """v ← (A Aᵀ + λ I)⁻¹ v for the 3 × n matrix A. λ is `damping` times the mean of A Aᵀ's diagonal."""
    cdef double gram[3][3]
    cdef double trace = 1e-30, factor  # Not 0, so that a matrix of zeros still gets some damping.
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
