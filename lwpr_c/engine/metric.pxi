# Learning a field's metric D = M'M by stochastic descent of
#   J = sum(w e_cv^2) / sum(w) + penalty * sum(D^2) / N
# where e_cv is the leave-one-out error, in standard deviations of the output.

cdef double METRIC_WARM_UP = 10  # weight that a field gathers before its metric moves
cdef double LARGEST_STEP = 0.2  # of an entry of M, relative to the diagonal
cdef double LARGEST_BOOST = 30  # meta-learning keeps each rate within this factor of metric_rate


cdef inline double cost_sensitivity(
    const Model* model, Scratch* scratch, Field* field, Py_ssize_t table, Py_ssize_t n_features, Lesson lesson
) noexcept nogil:
    """dJ/dw for this sample's weight w, times sum(w). Also takes the sample into the field's memory.

    The local model gives its regressors f, its gains g = inverse(sum(w f f')) f and its residuals e
    after learning. With the leverage h = w f'g and e_cv = e / (1 - h), the memory is
    pull = sum(w e_cv f / (1 - h)) and curvature = sum(w^2 e_cv^2 f f' / (1 - h)), and
    dJ/dw sum(w) = e_cv^2 (1 + h) / (1 - h) - J - 2 e g'pull - 2 g'curvature g.
    """
    cdef Py_ssize_t i, o, n = vectors(n_features), stride = model.config.feature_stride
    cdef const vec* features = <vec*>scratch.features
    cdef const vec* gains = <vec*>scratch.gains
    cdef double w = lesson.weight, leverage = min(w * dot(features, gains, n), 0.5)
    cdef double inflation = 1 / (1 - leverage), squares = 0, others = 0, error
    cdef vec* row
    for o in range(model.config.table_outputs):
        error = scratch.residual[o] * model.precision[model.config.input_stride + table + o]
        row = part(field, model.at.pull + o * stride)
        accumulate(row, lesson.keep, w * scratch.residual[o] * inflation * inflation, features, n)
        others += error * dot(gains, row, n)
        squares += error * scratch.residual[o] * inflation * inflation
    for i in range(n_features):
        row = part(field, model.at.curvature + i * stride)
        accumulate(row, lesson.keep, w * w * squares * inflation * scratch.features[i], features, n)
        others += scratch.gains[i] * dot(gains, row, n)
    # J leans to recent samples: a young field's early errors would otherwise make every later sample look good.
    field.cost_weight = lesson.keep * field.cost_weight + w
    field.cost += min(model.tune[38] * w / field.cost_weight, 1.0) * (squares - field.cost)
    return squares * (1 + leverage) * inflation - field.cost - 2 * others


cdef inline vec limit_step(const Model* model, Field* field, Py_ssize_t entry, vec step) noexcept nogil:
    """Apply meta-learning, which speeds up entries whose steps agree in sign, and bound the result."""
    cdef vec* boost = part(field, model.at.boost) + entry  # stored less 1, so that a new field's is zero
    cdef vec* trend = part(field, model.at.trend) + entry
    cdef vec agreement, factor
    if model.config.meta_rate > 0:
        agreement = step * trend[0] / (step * step + trend[0] * trend[0] + splat(1e-300))
        factor = (splat(1) + boost[0]) * (splat(1) + splat(model.config.meta_rate) * agreement)
        factor = lane_min(lane_max(factor, splat(1 / LARGEST_BOOST)), splat(LARGEST_BOOST))
        boost[0] = factor - splat(1)
        trend[0] = splat(0.99) * trend[0] + step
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
        offset = (
            (<vec*>scratch.sample)[i] - part(field, model.at.centre)[i]
        ) * (<vec*>model.inverse_scale)[i]
        step = metric[i] * (splat(data_gain) * offset * offset + splat(penalty_gain) * metric[i])
        root[i] -= root[i] * limit_step(model, field, i, step)
        metric[i] = root[i] * root[i]


cdef void step_full(
    const Model* model, Scratch* scratch, Field* field, double data_gain, double penalty_gain
) noexcept nogil:
    """The same for an upper triangular M. Column j moves in units of sqrt(D[j, j])."""
    cdef Py_ssize_t i, j, n_inputs = model.config.n_inputs, stride = model.config.input_stride
    cdef Py_ssize_t n = vectors(n_inputs)
    cdef double* metric = values(field, model.at.metric)
    cdef double* root = values(field, model.at.root)
    cdef double* unit = gradient_row(model, scratch, 0)
    cdef double* step = gradient_row(model, scratch, 1)
    cdef vec* row
    cdef double along
    pull_towards(model, scratch, field, scratch.sample)
    for j in range(n_inputs):
        unit[j] = sqrt(max(metric[j * stride + j], 0.0))
    for i in range(n_inputs):
        row = <vec*>(root + i * stride)
        along = data_gain * dot(row, <vec*>scratch.offset, n)
        memset(step, 0, stride * sizeof(double))
        for j in range(i, n_inputs if model.config.learn_full_metric else i + 1):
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
    Model* model, Scratch* scratch, Py_ssize_t table, Py_ssize_t c, Py_ssize_t n_features, Lesson lesson
) noexcept nogil:
    """One step for the c-th chosen field, on log J, so that the rate suits any level of noise."""
    cdef Field* field = field_at(model, table, scratch.chosen[c])
    cdef double sensitivity = cost_sensitivity(model, scratch, field, table, n_features, lesson)
    if field.cost_weight < model.tune[36] or not field.cost > 0:
        return
    cdef double blended = 0
    cdef Py_ssize_t o
    for o in range(model.config.table_outputs):
        blended += values(field, model.at.error)[o] * model.precision[model.config.input_stride + table + o]
    sensitivity += model.tune[39] * max(field.cost - blended, 0.0)
    cdef double gain = model.config.metric_rate * lesson.weight * model.config.n_inputs / (
        field.cost * (field.cost_weight + model.tune[22])
    )
    cdef double data_gain = gain * sensitivity * 2 * kernel_decay(model, scratch.chosen_distances[c])
    cdef double penalty_gain = gain * 4 * model.config.penalty / model.config.n_inputs
    if model.config.full_metric:
        step_full(model, scratch, field, data_gain, penalty_gain)
    else:
        step_diagonal(model, scratch, field, data_gain, penalty_gain)
        index_field(model, table, scratch.chosen[c])
