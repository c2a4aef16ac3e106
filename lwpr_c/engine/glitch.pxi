# Glitches: lone samples far outside all others. One would set the range, the scale and the moments for good.

# By trial: a tighter limit skips real samples at the start of a fast motion.
cdef const double GLITCH_WIDTHS = 3  # how far outside the range seen so far, in widths of that range
cdef const double SETTLED_RANGE = 100  # the weight before which the range is young, and the limit wider in proportion
cdef const double MAX_GLITCH_RUN = 2  # a longer run is taken for a real move, so no move loses more samples


cdef inline double glitch_widths(double weight) noexcept nogil:
    return GLITCH_WIDTHS * max(SETTLED_RANGE / weight, 1.0)


cdef inline bint is_glitch(Model* model, const vec* sample) noexcept nogil:
    """True for a sample far outside all that came before, unless it goes on a long run of such samples."""
    if model.stream.weight < N_FIRST_SAMPLES - 1:
        return False
    cdef const vec* lowest = <vec*>model.lowest
    cdef const vec* highest = <vec*>model.highest
    cdef vec width, beyond, widths = splat(glitch_widths(model.stream.weight))
    cdef unsigned outside = 0
    cdef Py_ssize_t i
    for i in range(sample_vectors(model)):
        width = highest[i] - lowest[i]
        beyond = lane_max(lowest[i] - sample[i], sample[i] - highest[i])
        outside |= lanes_below(widths * width, beyond) & lanes_below(splat(0), width)
    model.stream.glitch_run = model.stream.glitch_run + 1 if outside else 0
    cdef bint glitch = 0 < model.stream.glitch_run <= MAX_GLITCH_RUN
    model.stream.n_skipped += glitch
    return glitch


cdef inline double* first_sample(const Model* model, Py_ssize_t row) noexcept nogil:
    return model.first_samples + row * (model.config.n_inputs + model.config.n_outputs)


cdef bint stands_out(const Model* model, Py_ssize_t row) noexcept nogil:
    """Whether one of the first samples would have been a glitch, had it come after the others."""
    cdef Py_ssize_t i, other
    cdef double value, lowest, highest
    for i in range(model.config.n_inputs + model.config.n_outputs):
        value, lowest, highest = first_sample(model, row)[i], INFINITY, -INFINITY
        for other in range(N_FIRST_SAMPLES):
            if other != row:
                lowest = min(lowest, first_sample(model, other)[i])
                highest = max(highest, first_sample(model, other)[i])
        if max(lowest - value, value - highest) > glitch_widths(N_FIRST_SAMPLES - 1) * (highest - lowest) > 0:
            return True
    return False
