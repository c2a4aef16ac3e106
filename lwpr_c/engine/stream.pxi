# What the model knows of the stream as a whole: its range, its scale and whether it is moving.

# Standstill. By trial: with a larger radius slow motion is discounted too, and with a smaller one drift is not.
cdef const double REST_RADIUS = 0.2  # standard deviations
cdef const double REST_SAMPLES = 300  # learned at full weight; any rest then weighs about 450, or a short motion
cdef const double SMOOTHING = 1.0 / 16  # leaves 1 / 31 of the variance of white noise
cdef const double JITTER_RATE = 1.0 / 64  # slower than the smoothing, so that the noise's estimate is steady
cdef const double JITTER_ALLOWANCE = 2.5  # about six deviations of the difference between two smoothed samples
cdef const double SCATTERED = 0.5  # midway between the scatter of a smooth path, 0, and of independent samples, 1

# Self-scaling. By trial: a scale that settles sooner may have seen too little of the range, and one that goes on
# moving changes the reach of fields that are already fitted.
cdef const double SCALE_SAMPLES = 10000  # after these the scale stays, unless the spread outgrows it
cdef const double SPREAD_OVER_SCALE = 2  # by this factor
cdef const double NOTABLE_GROWTH = 1.5  # of a scale, after which all slopes are solved again

# A lag is a second or two of a robot's motion, measured without a sample rate. By trial: over a shorter one every
# fit predicts well, and a longer one is slow to tell which does best.
cdef const double LAG_DEVIATIONS = 35  # a lag is this many standard deviations of path,
cdef const double LAG_SAMPLES = 500  # or this many samples

# Along a smooth path, one pass through a field counts as a fraction of an independent sample.
# By trial: a larger fraction narrows fields sooner, which suits clean robots and harms noisy ones.
cdef const double INDEPENDENCE_PER_DEVIATION = 0.3
cdef const double LONGEST_COUNTED_STEP = 0.1  # standard deviations; a longer one is likely to be noise


cdef struct Progress:  # how much a sample adds to those before it
    double novelty  # the weight to learn it with
    double independence  # 1 for scattered samples, and near 0 along a densely sampled path
    double path_length  # in lags


cdef inline Py_ssize_t sample_vectors(const Model* model) noexcept nogil:
    return vectors(model.config.input_stride + model.config.n_outputs)


cdef inline Py_ssize_t output_in_turn(const Model* model) noexcept nogil:
    """For work that each sample does for one output only."""
    return <Py_ssize_t>(<unsigned long long>model.stream.n_samples % model.config.n_outputs)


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
        jitter[i] += (splat(0.5) * change * change - jitter[i]) * splat(JITTER_RATE) + splat(1e-250)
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
        smoothed[i] += (sample[i] - smoothed[i]) * splat(SMOOTHING) + splat(1e-140)
        drift = smoothed[i] - (<vec*>model.rest_point)[i]
        moved |= lanes_below(
            splat(REST_RADIUS * REST_RADIUS) * variance[i] + splat(JITTER_ALLOWANCE) * jitter[i], drift * drift
        )
    if moved or measure_scatter(model, True) > SCATTERED:
        model.stream.rest_samples = 0
        memcpy(model.rest_point, smoothed, n * sizeof(vec))
    model.stream.rest_samples += 1
    cdef double recency = min(1.0, REST_SAMPLES / model.stream.rest_samples)
    return recency * recency * recency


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
        # A spread under 1e-13 of the mean is rounding noise on a constant. 1e-60 is 1 / LARGEST_VALUE squared.
        floored = variance[i] + splat(1e-26) * mean[i] * mean[i] + splat(1e-60)
        (<vec*>model.precision)[i] = variance[i] / floored / floored


cdef inline bint follow_spread(Model* model) noexcept nogil:
    """Set the input scale from the stream. It soon settles, because the fields' reach goes with it.

    True each time that some input's scale has grown by NOTABLE_GROWTH.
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
        elif inverse[i] * inverse[i] > SPREAD_OVER_SCALE * SPREAD_OVER_SCALE * model.precision[i]:
            inverse[i] = SPREAD_OVER_SCALE * sqrt(model.precision[i])
        grown |= NOTABLE_GROWTH * inverse[i] < model.noted_scale[i] or model.noted_scale[i] == 0 < inverse[i]
    if grown:
        memcpy(model.noted_scale, inverse, model.config.n_inputs * sizeof(double))
    return grown


cdef void start_stream(Model* model, const vec* sample) noexcept nogil:
    cdef size_t n_bytes = sample_vectors(model) * sizeof(vec)
    cdef Py_ssize_t i
    memcpy(model.lowest, sample, n_bytes)
    memcpy(model.highest, sample, n_bytes)
    memcpy(model.previous, sample, n_bytes)
    memcpy(model.smoothed, sample, n_bytes)
    memcpy(model.mean, sample, n_bytes)
    memset(model.variance, 0, n_bytes)
    memset(model.precision, 0, n_bytes)
    memset(model.jitter, 0, n_bytes)
    memset(model.rest_point, 0, n_bytes)
    model.stream.weight = model.stream.rest_samples = model.stream.path_length = 0
    for i in range(model.config.n_inputs):
        if model.given_scale[i] == 0:
            model.inverse_scale[i] = model.noted_scale[i] = 0


cdef Progress observe(Model* model, const vec* sample) noexcept nogil:
    """Take a sample into the stream's statistics."""
    cdef double step = measure_step(model, sample)
    cdef double scatter = measure_scatter(model, False)
    cdef double novelty = measure_novelty(model, sample) if model.config.adaptive else 1
    cdef double path_length = novelty * (step / LAG_DEVIATIONS + 1 / LAG_SAMPLES)
    model.stream.weight += novelty
    model.stream.path_length += path_length
    track_spread(model, sample, novelty)
    cdef double independence = scatter * sqrt(scatter) + INDEPENDENCE_PER_DEVIATION * min(step, LONGEST_COUNTED_STEP)
    return Progress(novelty=novelty, independence=independence, path_length=path_length)
