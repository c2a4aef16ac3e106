# Weighted means and centred moments, from which least squares are solved. Unlike a recursive inverse, they cannot
# wind up along inputs that do not vary.

cdef const double WORTH_SOLVING = 0.01  # the unsolved part of a fit's weight; less would hardly move its slopes
cdef const double RELATIVE_RIDGE = 1e-11  # above rounding, so pivots stay positive when the moments dwarf the ridge


cdef struct Weighting:  # how much a fit takes from one sample
    double weight  # the sample's
    double keep  # the factor on all that the fit knew
    double share  # the sample's part of the fit's new weight


cdef inline void add_moments(
    const Model* model, Scratch* scratch, double* mean_x, double* mean_y, double* moments, Weighting weighting,
    bint is_triangle
) noexcept nogil:
    """`moments` has N rows of x x', of which `is_triangle` keeps only the lower half, and then K rows of y x'."""
    cdef Py_ssize_t i, n_inputs = model.config.n_inputs, n = vectors(n_inputs)
    cdef Py_ssize_t stride = model.config.input_stride
    cdef vec* offset = <vec*>scratch.offset
    cdef double change, gain = weighting.weight * (1 - weighting.share)
    subtract(offset, <vec*>scratch.sample, <vec*>mean_x, n)
    accumulate(<vec*>mean_x, 1, weighting.share, offset, n)
    for i in range(n_inputs):
        accumulate(
            <vec*>(moments + i * stride), weighting.keep, gain * scratch.offset[i], offset,
            vectors(i + 1) if is_triangle else n,
        )
    for i in range(model.config.n_outputs):
        change = scratch.sample[stride + i] - mean_y[i]
        mean_y[i] += weighting.share * change
        accumulate(<vec*>(moments + (n_inputs + i) * stride), weighting.keep, gain * change, offset, n)
