"""The nearest rotation to a 3×3 matrix, by a one-sided Jacobi singular value decomposition."""

from libc.math cimport copysign, fabs, isfinite, sqrt

cdef enum:
    MAX_SWEEPS = 12  # convergence is quadratic: four or five are usual

cdef double SQUARED_EPSILON = 1e-31  # rows are then orthogonal to about the precision of a double
cdef double SQUARED_RANK_TOLERANCE = 1e-28  # a row this short is rounding, and has no direction


cdef inline double dot(const double* a, const double* b) noexcept nogil:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


cdef inline void cross(const double* a, const double* b, double* out) noexcept nogil:
    out[0] = a[1] * b[2] - a[2] * b[1]
    out[1] = a[2] * b[0] - a[0] * b[2]
    out[2] = a[0] * b[1] - a[1] * b[0]


cdef inline void normalise(double* a) noexcept nogil:
    cdef double inverse_length = 1 / sqrt(dot(a, a))
    cdef int i
    for i in range(3):
        a[i] *= inverse_length


cdef inline void turn(double* a, double* b, double cosine, double sine) noexcept nogil:
    cdef int i
    for i in range(3):
        a[i], b[i] = cosine * a[i] - sine * b[i], sine * a[i] + cosine * b[i]


cdef inline bint orthogonalise(double* right, double* left, int p, int q) noexcept nogil:
    """Turn rows p and q of both matrices until those of `right` are orthogonal. False if they were."""
    cdef double overlap = dot(right + 3 * p, right + 3 * q)
    cdef double first = dot(right + 3 * p, right + 3 * p), second = dot(right + 3 * q, right + 3 * q)
    if overlap * overlap <= SQUARED_EPSILON * first * second + 1e-200:
        return False
    cdef double gap = (second - first) / 2
    cdef double tangent = overlap / (gap + copysign(sqrt(gap * gap + overlap * overlap), gap))
    cdef double cosine = 1 / sqrt(1 + tangent * tangent)
    turn(right + 3 * p, right + 3 * q, cosine, cosine * tangent)
    turn(left + 3 * p, left + 3 * q, cosine, cosine * tangent)
    return True


cdef inline int smallest(double a, double b, double c) noexcept nogil:
    return 2 if c <= a and c <= b else 1 if b <= a else 0


cdef bint project_to_rotation(const double* matrix, double* rotation) noexcept nogil:
    # matrix = leftᵀ right throughout. In the end their rows are the singular vectors,
    # those of `right` times the singular values.
    cdef double left[9]
    cdef double right[9]
    cdef double other[3]
    cdef double largest = 0
    cdef int i, j
    for i in range(9):
        if not isfinite(matrix[i]):
            return False
        largest = max(largest, fabs(matrix[i]))
    for i in range(9):
        left[i] = i % 4 == 0
        right[i] = matrix[i] / largest if largest > 0 else left[i]

    for _ in range(MAX_SWEEPS):
        if not (
            orthogonalise(right, left, 0, 1)
            | orthogonalise(right, left, 0, 2)
            | orthogonalise(right, left, 1, 2)
        ):
            break

    cdef int weakest = smallest(dot(right, right), dot(right + 3, right + 3), dot(right + 6, right + 6))
    cdef double* a = right + 3 * ((weakest + 1) % 3)
    cdef double* b = right + 3 * ((weakest + 2) % 3)
    cdef double* strong = a if dot(a, a) >= dot(b, b) else b
    cdef double* middle = b if strong == a else a
    normalise(strong)
    if dot(middle, middle) < SQUARED_RANK_TOLERANCE:
        # At rank one, any perpendicular is as near as any other.
        other[0] = other[1] = other[2] = 0
        other[smallest(fabs(strong[0]), fabs(strong[1]), fabs(strong[2]))] = 1
        cross(strong, other, middle)
    normalise(middle)
    # `left` is right-handed. Making `right` so flips the weakest direction of a reflection.
    cross(a, b, right + 3 * weakest)

    for i in range(3):
        for j in range(3):
            rotation[3 * i + j] = left[i] * right[j] + left[3 + i] * right[3 + j] + left[6 + i] * right[6 + j]
    return True


def project_rows(const double[:, ::1] matrices, double[:, ::1] rotations):
    """Project each row of nine entries. Return whether all were finite."""
    cdef Py_ssize_t row
    cdef bint all_finite = True
    with nogil:
        for row in range(matrices.shape[0]):
            all_finite &= project_to_rotation(&matrices[row, 0], &rotations[row, 0])
    return all_finite
