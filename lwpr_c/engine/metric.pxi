# Learning a field's metric D = M'M by stochastic descent of
#   J = sum(w e_cv^2) / sum(w) + penalty * sum(D^2) / N
# where e_cv is the leave-one-out error, in standard deviations of the output.

# By trial: a later, slower start keeps a young field's poor fit from shaping it, and takes more samples to adapt.
cdef const double METRIC_WARM_UP = 5  # weight per regressor, before a field's metric moves
cdef const double WARM_UP_REGRESSORS = 5  # counted beside its own
cdef const double METRIC_INERTIA = 200  # added to its weight, so that the first steps are small
# The push to narrow a field that does worse than the blend around it. By trial: without it, fields stay astride a
# ridge, and more of it makes more fields.
cdef const double NARROWING_GAIN = 3
# J leans to about the latest fifth of the samples, or a young field's early errors would make all others look good.
cdef const double COST_RECENCY = 5
cdef const double LEAST_COST = 1e-30  # steps are divided by J
cdef const double LARGEST_LEVERAGE = 0.5  # e_cv = e / (1 - h) grows without bound as h nears 1
cdef const double LARGEST_STEP = 0.2  # of an entry of M, relative to the diagonal, so that no step changes a sign
# Meta-learning. By trial: a wider range makes up for a worse metric_rate, and lets noise run further.
cdef const double LARGEST_RATE_GAIN = 30  # each rate stays within this factor of metric_rate
cdef const double STEP_TRACE_DECAY = 0.99  # a step is compared with about the last hundred


cdef struct Fit:  # what a local model tells of its fit to the sample; its arrays follow, from LANES on
    Weighting weighting
    Py_ssize_t n_features  # 0 to leave the metric alone


cdef inline Fit* fit_at(const Model* model, const Scratch* scratch, Py_ssize_t c) noexcept nogil:
    return <Fit*>(scratch.fits + c * model.config.fit_stride)


cdef inline double* fit_features(const Fit* fit) noexcept nogil:
    """The regressors f, starting with the constant 1."""
    return <double*>fit + LANES


cdef inline double* fit_gains(const Model* model, const Fit* fit) noexcept nogil:
    """g = inverse(sum(w f f')) f"""
    return fit_features(fit) + model.config.feature_stride


cdef inline double* fit_errors(const Model* model, const Fit* fit) noexcept nogil:
    """The residuals e, after learning."""
    return fit_features(fit) + 2 * model.config.feature_stride


cdef inline double cost_sensitivity(
    const Model* model, Field* field, const Fit* fit, const double* precision, Py_ssize_t n
) noexcept nogil:
    """dJ/dw for this sample's weight w, times sum(w). Also takes the sample into the field's memory.

    With the leverage h = w f'g and e_cv = e / (1 - h), the memory is
    error_trace = sum(w e_cv f / (1 - h)) and curvature = sum(w^2 e_cv^2 f f' / (1 - h)), and
    dJ/dw sum(w) = e_cv^2 (1 + h) / (1 - h) - J - 2 e g'error_trace - 2 g'curvature g.
    """
    cdef Py_ssize_t i, o, stride = model.config.feature_stride
    cdef const double* features = fit_features(fit)
    cdef const double* gains = fit_gains(model, fit)
    cdef double w = fit.weighting.weight, keep = fit.weighting.keep
    cdef double leverage = min(w * dot(<vec*>features, <vec*>gains, n), LARGEST_LEVERAGE)
    cdef double inflation = 1 / (1 - leverage), squares = 0, error
    cdef vec others = splat(0)
    cdef vec* row
    for o in range(model.config.table_outputs):
        error = fit_errors(model, fit)[o]
        row = part(field, model.at.error_trace + o * stride)
        accumulate(row, keep, w * error * inflation * inflation, <vec*>features, n)
        others += splat(error * precision[o]) * lane_dot(<vec*>gains, row, n)
        squares += error * error * precision[o] * inflation * inflation
    for i in range(fit.n_features):
        row = part(field, model.at.curvature + i * stride)
        accumulate(row, keep, w * w * squares * inflation * features[i], <vec*>features, n)
        others += splat(gains[i]) * lane_dot(<vec*>gains, row, n)
    field.cost_weight = keep * field.cost_weight + w
    field.cost += min(COST_RECENCY * w / field.cost_weight, 1.0) * (squares - field.cost)
    return squares * (1 + leverage) * inflation - field.cost - 2 * lane_sum(others)


cdef inline vec limit_step(const Model* model, Field* field, Py_ssize_t entry, vec step) noexcept nogil:
    """Apply meta-learning, which speeds up entries whose steps agree in sign, and bound the result."""
    cdef vec* rate_gain
    cdef vec* trace
    cdef vec agreement, factor
    if model.config.meta_rate > 0:
        rate_gain = part(field, model.at.rate_gain) + entry  # stored less 1, so that a new field's is zero
        trace = part(field, model.at.step_trace) + entry
        agreement = step * trace[0] / (step * step + trace[0] * trace[0] + splat(1e-300))
        factor = (splat(1) + rate_gain[0]) * (splat(1) + splat(model.config.meta_rate) * agreement)
        factor = lane_min(lane_max(factor, splat(1 / LARGEST_RATE_GAIN)), splat(LARGEST_RATE_GAIN))
        rate_gain[0] = factor - splat(1)
        trace[0] = splat(STEP_TRACE_DECAY) * trace[0] + step
        step *= factor
    return lane_min(lane_max(step, splat(-LARGEST_STEP)), splat(LARGEST_STEP))


cdef inline void step_diagonal(
    const Model* model, Scratch* scratch, Field* field, double data_gain, double penalty_gain
) noexcept nogil:
    """Each entry of M changes in proportion to itself, so zeros stay zero and units do not matter."""
    cdef vec* metric = part(field, model.at.metric)
    cdef vec* root = part(field, model.at.root)
    cdef vec offset, step
    cdef Py_ssize_t i
    for i in range(vectors(model.config.n_inputs)):
        offset = ((<vec*>scratch.sample)[i] - part(field, model.at.centre)[i]) * (<vec*>model.metric_scale)[i]
        step = metric[i] * (splat(data_gain) * offset * offset + splat(penalty_gain) * metric[i])
        root[i] -= root[i] * limit_step(model, field, i, step)
        metric[i] = root[i] * root[i]


cdef void step_full(
    const Model* model, Scratch* scratch, Field* field, double data_gain, double penalty_gain
) noexcept nogil:
    """As step_diagonal, for an upper triangular M. Column j moves in units of sqrt(D[j, j])."""
    cdef Py_ssize_t i, j, end, n_inputs = model.config.n_inputs, stride = model.config.input_stride
    cdef Py_ssize_t n = vectors(n_inputs)
    cdef double* metric = values(field, model.at.metric)
    cdef double* root = values(field, model.at.root)
    cdef double* unit = gradient_row(model, scratch, Q_GRADIENT)  # Any two rows serve, since nothing is explained now.
    cdef double* step = gradient_row(model, scratch, SLOPE)
    cdef vec* row
    cdef double along
    field_distance(model, scratch, field, scratch.sample)
    for j in range(n_inputs):
        unit[j] = sqrt(max(metric[j * stride + j], 0.0))
    for i in range(n_inputs):
        row = <vec*>(root + i * stride)
        along = data_gain * dot(row, <vec*>scratch.offset, n)
        memset(step, 0, stride * sizeof(double))
        end = n_inputs if model.config.learn_full_metric else i + 1  # of the entries that are learned
        for j in range(i, end):
            step[j] = unit[j] * (
                along * scratch.offset[j] + penalty_gain * dot(row, <vec*>(metric + j * stride), n)
            )
        for j in range(n):
            row[j] -= (<vec*>unit)[j] * limit_step(model, field, i * vectors(stride) + j, (<vec*>step)[j])
    memset(metric, 0, metric_bytes(model))
    for i in range(n_inputs):
        for j in range(i + 1):
            accumulate(<vec*>(metric + i * stride), 1, root[j * stride + i], <vec*>(root + j * stride), n)


cdef inline void adapt_metric(
    Model* model, Scratch* scratch, Py_ssize_t table, Py_ssize_t c, Progress progress, Py_ssize_t n
) noexcept nogil:
    """One step for the c-th chosen field, on log J, so that the rate suits any level of noise."""
    cdef Field* field = field_at(model, table, scratch.chosen[c])
    cdef const Fit* fit = fit_at(model, scratch, c)
    cdef const double* precision = model.precision + model.config.input_stride + table
    if fit.n_features == 0:
        return
    cdef double sensitivity = cost_sensitivity(model, field, fit, precision, n)
    if field.cost_weight < METRIC_WARM_UP * (WARM_UP_REGRESSORS + fit.n_features) or not field.cost > LEAST_COST:
        return
    # A field that straddles a ridge is at a local optimum of J, or even gains by widening.
    cdef double blended = 0
    cdef Py_ssize_t o
    for o in range(model.config.table_outputs):
        blended += values(field, model.at.error)[o] * precision[o]
    sensitivity += NARROWING_GAIN * max(field.cost - blended, 0.0)

    # Leaving one sample out says little when its neighbours in time are almost the same.
    cdef double gain = model.config.metric_rate * progress.independence * fit.weighting.weight / (
        field.cost * (field.cost_weight + METRIC_INERTIA)
    )
    # The inputs share one q between them, so each has 1 / N of the signal.
    cdef double data_gain = gain * model.config.n_inputs * sensitivity
    data_gain *= 2 * kernel_decay(model, scratch.chosen_distances[c])
    if model.config.full_metric:
        step_full(model, scratch, field, data_gain, 4 * gain * model.config.penalty)
    else:
        step_diagonal(model, scratch, field, data_gain, 4 * gain * model.config.penalty)
        index_field(model, table, scratch.chosen[c])


cdef void adapt_metrics(
    Model* model, Scratch* scratch, Py_ssize_t table, Py_ssize_t n_chosen, Progress progress
) noexcept nogil:
    cdef Py_ssize_t c, n = vectors(model.config.feature_stride)
    for c in range(n_chosen):
        if n == vectors(LANES):  # a constant length unrolls the loops
            adapt_metric(model, scratch, table, c, progress, vectors(LANES))
        else:
            adapt_metric(model, scratch, table, c, progress, n)
