# What the model knows of the stream as a whole: its range, its scale and whether it is moving.

cdef double LARGEST = 1e100  # sums of squares of such values stay finite
cdef double DWELL_RADIUS = 0.3  # root mean square over inputs and outputs, in standard deviations
cdef double DWELL_SAMPLES = 200  # learned at full weight in one place
cdef double SCALE_SAMPLES = 10000  # after these the scale stays, unless the spread outgrows it
cdef double LAG_TRAVEL = 10  # standard deviations of path: about a second of a robot's motion
cdef double LAG_SAMPLES = 500


cdef inline bint take(double* out, const double* given, Py_ssize_t n) noexcept nogil:
    """Copy values to padded memory; false if any is NaN or beyond LARGEST."""
    cdef bint usable = True
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = given[i]
        usable &= fabs(given[i]) <= LARGEST
    return usable


cdef inline Py_ssize_t sample_vectors(const Model* model) noexcept nogil:
    return vectors(model.config.input_stride + model.config.n_outputs)


cdef inline double squared_spreads(
    const Model* model, const vec* a, const vec* b, Py_ssize_t n
) noexcept nogil:
    """The squared distance between two samples, in standard deviations."""
    cdef vec total = splat(0)
    cdef Py_ssize_t i
    for i in range(n):
        total += (a[i] - b[i]) * (a[i] - b[i]) * (<vec*>model.precision)[i]
    return lane_sum(total)


cdef inline double measure_novelty(Model* model, const vec* sample) noexcept nogil:
    """1 while the stream moves. At rest it falls so fast that its sum is finite, however long the rest."""
    cdef Py_ssize_t n = sample_vectors(model)
    cdef vec* resting = <vec*>model.resting
    cdef double n_values = model.config.n_inputs + model.config.n_outputs
    if squared_spreads(model, sample, resting, n) > DWELL_RADIUS * DWELL_RADIUS * n_values:
        model.stream.dwell = 0
    model.stream.dwell += 1
    cdef double share = 1 / model.stream.dwell
    accumulate(resting, 1 - share, share, sample, n)
    return min(1.0, DWELL_SAMPLES * share) ** 2 if model.config.adaptive else 1.0


cdef inline void track_spread(Model* model, const vec* sample, double novelty) noexcept nogil:
    cdef vec* mean = <vec*>model.mean
    cdef vec* variance = <vec*>model.variance
    cdef vec share = splat(novelty / model.stream.weight)
    cdef vec change, floored
    cdef Py_ssize_t i
    for i in range(sample_vectors(model)):
        (<vec*>model.lowest)[i] = lane_min((<vec*>model.lowest)[i], sample[i])
        (<vec*>model.highest)[i] = lane_max((<vec*>model.highest)[i], sample[i])
        change = sample[i] - mean[i]
        mean[i] += share * change
        variance[i] = (splat(1) - share) * (variance[i] + share * change * change)
        # The floor keeps rounding noise on a constant from counting as variation.
        floored = variance[i] + splat(1e-26) * mean[i] * mean[i] + splat(1e-200)
        (<vec*>model.precision)[i] = variance[i] / floored / floored


cdef inline void follow_spread(Model* model) noexcept nogil:
    """Set the input scale from the stream. It soon settles, because the fields' reach goes with it."""
    cdef bint settled = model.stream.weight > SCALE_SAMPLES
    cdef double* inverse = model.inverse_scale
    cdef Py_ssize_t i
    for i in range(model.config.n_inputs):
        if model.given_scale[i] > 0:
            continue
        if not settled or inverse[i] == 0:
            inverse[i] = sqrt(model.precision[i])
        elif inverse[i] * inverse[i] > 4 * model.precision[i]:
            inverse[i] = 2 * sqrt(model.precision[i])


cdef double observe(Model* model, const vec* sample) noexcept nogil:
    """Take a sample into the stream's statistics, and return its novelty: the weight to learn it with."""
    cdef size_t n_bytes = sample_vectors(model) * sizeof(vec)
    if model.stream.weight == 0:
        memcpy(model.lowest, sample, n_bytes)
        memcpy(model.highest, sample, n_bytes)
        memcpy(model.previous, sample, n_bytes)
    cdef double novelty = measure_novelty(model, sample)
    model.stream.n_samples += 1
    model.stream.weight += novelty
    track_spread(model, sample, novelty)
    if model.config.self_scaling:
        follow_spread(model)
    cdef double step
    if not model.config.pls:
        step = squared_spreads(model, sample, <vec*>model.previous, vectors(model.config.n_inputs))
        model.stream.travel += novelty * (
            sqrt(step / model.config.n_inputs) / model.tune[0] + 1 / LAG_SAMPLES
        )
        memcpy(model.previous, sample, n_bytes)
    return novelty
