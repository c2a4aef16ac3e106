# Vector arithmetic. Cython takes `vec` for a double, and the C compiler applies each operator to every lane.
# Arrays start on a vector boundary and are padded with zeros to a multiple of LANES; `n` counts vectors.

cdef extern from "lwpr_c/engine/vectors.h" nogil:
    ctypedef double vec "lwpr_vec"
    ctypedef unsigned long long bits "lwpr_bits"
    enum: WIDTH "LWPR_WIDTH"
    vec splat "lwpr_splat"(double)
    vec lane_min "lwpr_min"(vec, vec)  # the second argument wherever either is NaN
    vec lane_max "lwpr_max"(vec, vec)
    double lane_sum "lwpr_sum"(vec)
    unsigned lanes_below "lwpr_below"(vec, vec)  # one bit for each lane
    ctypedef double quad "lwpr_quad"  # four lanes on every processor
    quad quad_of "lwpr_quad_of"(double)
    quad quad_max "lwpr_quad_max"(quad, quad)
    double quad_sum "lwpr_quad_sum"(quad)
    void prefetch "__builtin_prefetch"(const void*)
    int lowest_bit "__builtin_ctzll"(unsigned long long)
    int count_bits "__builtin_popcount"(unsigned)


cdef inline Py_ssize_t vectors(size_t n_values) noexcept nogil:
    return (n_values + WIDTH - 1) // <size_t>WIDTH


cdef inline vec* part(const Field* field, Py_ssize_t offset) noexcept nogil:
    """One of a field's arrays, given its entry in `Model.at`."""
    return <vec*>(<double*>field + offset)


cdef inline double* values(const Field* field, Py_ssize_t offset) noexcept nogil:
    return <double*>field + offset


cdef inline vec lane_dot(const vec* a, const vec* b, Py_ssize_t n) noexcept nogil:
    cdef vec total = a[0] * b[0]
    cdef Py_ssize_t i
    for i in range(1, n):
        total += a[i] * b[i]
    return total


cdef inline double dot(const vec* a, const vec* b, Py_ssize_t n) noexcept nogil:
    return lane_sum(lane_dot(a, b, n))


cdef inline void subtract(vec* out, const vec* a, const vec* b, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = a[i] - b[i]


cdef inline void accumulate(vec* total, double keep, double gain, const vec* a, Py_ssize_t n) noexcept nogil:
    """total = keep * total + gain * a"""
    cdef Py_ssize_t i
    for i in range(n):
        total[i] = splat(keep) * total[i] + splat(gain) * a[i]


cdef inline double least_lane(vec v) noexcept nogil:
    cdef double* lanes = <double*>&v
    cdef double least = lanes[0]
    cdef int i
    for i in range(1, WIDTH):
        least = min(least, lanes[i])
    return least


cdef inline vec lane_exp(vec x) noexcept nogil:
    """exp(x) for x <= 0, to 1e-14. It stops falling at exp(-700), just above the subnormal numbers.

    With x = k ln 2 + r, the result is 2 ** k times the Taylor series of exp(r) up to r ** 11 / 11!.
    """
    cdef vec rounder = splat(6755399441055744.0 + 1023)  # 1.5 * 2 ** 52 leaves k + 1023 in the low bits
    x = lane_max(x, splat(-700))
    cdef vec shifted = x * splat(1.4426950408889634) + rounder
    cdef vec r = x - (shifted - rounder) * splat(0.6931471805599453)
    cdef vec series = splat(1.0 / 39916800)
    cdef double coefficient = 1.0 / 39916800
    cdef int order
    for order in range(11, 0, -1):
        coefficient *= order
        series = series * r + splat(coefficient)
    return series * <vec>(<bits>shifted << 52)


cdef inline double ramp(double x, double start, double end) noexcept nogil:
    """0 up to `start`, 1 from `end`, and a straight line between."""
    return min(max((x - start) / (end - start), 0.0), 1.0)
