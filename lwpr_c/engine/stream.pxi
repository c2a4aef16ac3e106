# What the model knows of the stream as a whole: its range, its scale and whether it is moving.

cdef const double GLITCH_WIDTHS = 3  # of the range seen so far
cdef const double DWELL_RADIUS = 0.2  # standard deviations
cdef const double DWELL_SAMPLES = 100  # learned at full weight in one place
cdef const double SCATTERED = 0.5  # the scatter above which samples follow no path
cdef const double SCALE_SAMPLES = 10000  # after these the scale stays, unless the spread outgrows it
cdef const double LAG_TRAVEL = 35  # a lag is this many standard deviations of path,
cdef const double LAG_SAMPLES = 500  # or this many samples: a second or two of a robot's motion


cdef struct Pace:  # how much a sample adds to those before it
    double novelty  # the weight to learn it with
    double independence  # 1 for scattered samples, and near 0 along a densely sampled path
    double travel  # in lags


cdef inline Py_ssize_t sample_vectors(const Model* model) noexcept nogil:
    return vectors(model.config.input_stride + model.config.n_outputs)


cdef inline double measure_step(Model* model, const vec* sample) noexcept nogil:
    """The inputs' root mean square change since the last sample, in standard deviations."""
    cdef vec* previous = <vec*>model.previous
    cdef vec* jitter = <vec*>model.jitter
    cdef vec change, total = splat(0)
    cdef Py_ssize_t i
    for i in range(sample_vectors(model)):
        change = sample[i] - previous[i]
        previous[i] = sample[i]
        # Here and below, a tiny term keeps a value from decaying into slow subnormal numbers.
        jitter[i] += (splat(0.5) * change * change - jitter[i]) * splat(1.0 / 64) + splat(1e-250)
        if i < vectors(model.config.n_inputs):
            total += change * change * (<vec*>model.precision)[i]
    return sqrt(lane_sum(total) / model.config.n_inputs)


cdef inline double measure_scatter(const Model* model, bint within_scale) noexcept nogil:
    """The part of the inputs' variance that shows between one sample and the next.

    `within_scale` counts no variance above the input scale's, since one far excursion inflates it for good.
    """
    cdef const vec* inverse = <vec*>model.inverse_scale
    cdef const vec* precision = <vec*>model.precision
    cdef vec unit, shown = splat(0), varying = splat(0)
    cdef Py_ssize_t i
    for i in range(vectors(model.config.n_inputs)):
        unit = lane_max(precision[i], inverse[i] * inverse[i]) if within_scale else precision[i]
        shown += lane_min((<vec*>model.jitter)[i] * unit, splat(1))
        varying += (<vec*>model.variance)[i] * precision[i]
    return lane_sum(shown) / max(lane_sum(varying), 1.0)


cdef inline double measure_novelty(Model* model, const vec* sample) noexcept nogil:
    """1 while the stream moves. At rest it falls so fast that its sum is finite, however long the rest.

    The stream moves when any value, smoothed, leaves its resting place by more than noise explains,
    or when the samples are scattered all over the data's range.
    """
    cdef Py_ssize_t i, n = sample_vectors(model)
    cdef vec* smoothed = <vec*>model.smoothed
    cdef const vec* jitter = <vec*>model.jitter
    cdef const vec* variance = <vec*>model.variance
    cdef vec drift
    cdef unsigned moved = 0
    for i in range(n):
        smoothed[i] += (sample[i] - smoothed[i]) * splat(1.0 / 16) + splat(1e-140)
        drift = smoothed[i] - (<vec*>model.resting)[i]
        moved |= lanes_below(
            splat(DWELL_RADIUS * DWELL_RADIUS) * variance[i] + splat(2.5) * jitter[i], drift * drift
        )
    if moved or measure_scatter(model, True) > SCATTERED:
        model.stream.dwell = 0
        memcpy(model.resting, smoothed, n * sizeof(vec))
    model.stream.dwell += 1
    cdef double freshness = min(1.0, DWELL_SAMPLES / model.stream.dwell)
    return freshness * freshness * freshness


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
        floored = variance[i] + splat(1e-26) * mean[i] * mean[i] + splat(1e-60)
        (<vec*>model.precision)[i] = variance[i] / floored / floored


cdef inline bint follow_spread(Model* model) noexcept nogil:
    """Set the input scale from the stream. It soon settles, because the fields' reach goes with it.

    True each time that some input's scale has grown by half.
    """
    cdef bint grown = False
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
        grown |= 1.5 * inverse[i] < model.noted_scale[i] or model.noted_scale[i] == 0 < inverse[i]
    if grown:
        memcpy(model.noted_scale, inverse, model.config.n_inputs * sizeof(double))
    return grown


cdef inline bint is_glitch(Model* model, const vec* sample) noexcept nogil:
    """True for a sample far outside all that came before, unless the two before it were too."""
    cdef const vec* lowest = <vec*>model.lowest
    cdef const vec* highest = <vec*>model.highest
    cdef vec width, beyond
    cdef unsigned outside = 0
    cdef Py_ssize_t i
    for i in range(sample_vectors(model)):
        width = highest[i] - lowest[i]
        beyond = lane_max(lowest[i] - sample[i], sample[i] - highest[i])
        outside |= lanes_below(splat(GLITCH_WIDTHS) * width, beyond) & lanes_below(splat(0), width)
    model.stream.glitch_run = model.stream.glitch_run + 1 if outside and model.stream.weight > 100 else 0
    cdef bint glitch = 0 < model.stream.glitch_run <= 2
    model.stream.n_skipped += glitch
    return glitch


cdef Pace observe(Model* model, const vec* sample) noexcept nogil:
    """Take a sample into the stream's statistics."""
    cdef size_t n_bytes = sample_vectors(model) * sizeof(vec)
    if model.stream.weight == 0:
        memcpy(model.lowest, sample, n_bytes)
        memcpy(model.highest, sample, n_bytes)
        memcpy(model.previous, sample, n_bytes)
        memcpy(model.smoothed, sample, n_bytes)
    cdef double step = measure_step(model, sample)
    cdef double scatter = measure_scatter(model, False)
    cdef double novelty = measure_novelty(model, sample) if model.config.adaptive else 1
    cdef double travel = novelty * (step / LAG_TRAVEL + 1 / LAG_SAMPLES)
    model.stream.weight += novelty
    model.stream.travel += travel
    track_spread(model, sample, novelty)
    # One pass through a field counts as a fraction of an independent sample. The cap is for noisy inputs.
    return Pace(novelty, scatter * sqrt(scatter) + 0.3 * min(step, 0.1), travel)
