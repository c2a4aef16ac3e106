# Derivatives and confidence of the blend y = sum(a p) / sum(a), with a a field's share and p its plane.
# With e = p - y, g the plane's slope and l the gradient of log a:
#   Jacobian  J = sum(a (g + e l)) / sum(a)
#   Hessian   H = sum(a (l (g - J)' + (g - J) l' + e (l l' + dl/dx))) / sum(a)
#   variance  V = sum(a v) / sum(a), with v the variance of the blend's errors around the field
# The global line counts as a field whose l is zero, and has no part in V.

cdef const double UNKNOWN = 1e20  # the confidence, in standard deviations, where there is no field: huge but finite
# Parts of the output's variance that a field adds to its own. By trial: larger ones make the intervals cover more
# on new ground, and too much on known ground.
cdef const double UNTESTED_VARIANCE = 0.1  # while its error has not been measured
cdef const double DISTANT_VARIANCE = 0.01  # at twice the q where a new field would be created


cdef struct Blend:  # of one output
    Py_ssize_t n_chosen
    double total, y  # the fields' sum(a), and y before the trend is added
    double line_part  # of y; the fields' shares are parts of the rest
    bint is_bounded  # the prediction is held at a bound, so it has no slope


cdef struct Term:  # one field's part in one output, with scratch.gradients holding its gradients
    const Field* field
    double share, deviation, q
    double decay, decay_change  # d log(a) / dq, and its derivative


cdef enum:  # the N_GRADIENT_ROWS rows of scratch.gradients
    Q_GRADIENT, SLOPE, JACOBIAN, SHARE_GRADIENT, VARIANCE_GRADIENT, TOTAL_GRADIENT


cdef inline double* gradient_row(const Model* model, const Scratch* scratch, Py_ssize_t row) noexcept nogil:
    return scratch.gradients + row * model.config.input_stride


cdef inline double* cleared_row(const Model* model, const Scratch* scratch, Py_ssize_t row) noexcept nogil:
    return <double*>memset(gradient_row(model, scratch, row), 0, model.config.input_stride * sizeof(double))


cdef Term field_term(
    const Model* model, Scratch* scratch, Py_ssize_t table, Py_ssize_t c, Py_ssize_t o, Blend blended
) noexcept nogil:
    """The c-th chosen field's part in output o. Its gradients go in the rows Q_GRADIENT and SLOPE."""
    cdef const Field* field = field_at(model, table, scratch.chosen[c])
    cdef const double* slope = values(field, model.at.slope + o * model.config.input_stride)
    cdef Py_ssize_t i
    cdef Term term
    term.field = field
    term.share = scratch.weights[c] * field.blend_weight / blended.total
    term.q = scratch.chosen_distances[c]
    term.deviation = values(field, model.at.mean_y)[o] - blended.y
    field_distance(model, scratch, field, scratch.sample)
    for i in range(model.config.n_inputs):
        term.deviation += slope[i] * (scratch.bounded[i] - values(field, model.at.mean_x)[i])
        gradient_row(model, scratch, Q_GRADIENT)[i] = 2 * scratch.metric_offset[i] * model.metric_scale[i]
        gradient_row(model, scratch, SLOPE)[i] = slope[i] if scratch.bounded[i] == scratch.sample[i] else 0
    if model.config.reference_blend:
        term.decay = kernel_decay(model, term.q)
        term.decay_change = -term.decay * term.decay / 2 if model.config.bisquare else 0
    else:
        term.decay = -SHARE_POWER / (TAIL + term.q)
        term.decay_change = term.decay * term.decay / SHARE_POWER
    return term


cdef void add_curvature(
    const Model* model, const Scratch* scratch, Term term, double share, double* hessian
) noexcept nogil:
    cdef const double* dq = gradient_row(model, scratch, Q_GRADIENT)
    cdef const double* slope = gradient_row(model, scratch, SLOPE)
    cdef const double* jacobian = gradient_row(model, scratch, JACOBIAN)
    cdef const double* metric = values(term.field, model.at.metric)
    cdef Py_ssize_t i, j, n = model.config.n_inputs
    cdef double entry, bend
    for i in range(n):
        for j in range(n):
            if model.config.full_metric:
                entry = metric[i * model.config.input_stride + j]
            else:
                entry = metric[i] if i == j else 0
            bend = 2 * term.decay * entry * model.metric_scale[i] * model.metric_scale[j]
            bend += (term.decay * term.decay + term.decay_change) * dq[i] * dq[j]
            hessian[i * n + j] += share * (
                term.decay * (dq[i] * (slope[j] - jacobian[j]) + dq[j] * (slope[i] - jacobian[i]))
                + term.deviation * bend
            )


cdef double own_variance(
    const Model* model, Scratch* scratch, Term term, Py_ssize_t o, double output_variance
) noexcept nogil:
    """The error measured around a field, and more if it is untested or far from x.

    Its gradient goes in the row VARIANCE_GRADIENT.
    """
    cdef double beyond = max(term.q / model.config.q_create - 1, 0.0), tested = 1 + term.field.error_weight
    accumulate(
        <vec*>cleared_row(model, scratch, VARIANCE_GRADIENT), 0,
        2 * output_variance * DISTANT_VARIANCE * beyond / model.config.q_create,
        <vec*>gradient_row(model, scratch, Q_GRADIENT), vectors(model.config.n_inputs),
    )
    cdef double added = UNTESTED_VARIANCE / (tested * tested) + DISTANT_VARIANCE * beyond * beyond
    return values(term.field, model.at.error)[o] + added * output_variance


cdef void explain_slopes(
    const Model* model, Scratch* scratch, Py_ssize_t table, Py_ssize_t o, Blend blended, Details details
) noexcept nogil:
    """The Jacobian, which also stays in the row JACOBIAN, and the Hessian."""
    cdef Py_ssize_t c, i, n = model.config.n_inputs
    cdef const double* dq = gradient_row(model, scratch, Q_GRADIENT)
    cdef const double* slope = gradient_row(model, scratch, SLOPE)
    cdef double* jacobian = cleared_row(model, scratch, JACOBIAN)
    cdef double fields_part = 1 - blended.line_part
    cdef Term term
    if not blended.is_bounded:
        for c in range(blended.n_chosen):
            term = field_term(model, scratch, table, c, o, blended)
            for i in range(n):
                jacobian[i] += fields_part * term.share * (slope[i] + term.deviation * term.decay * dq[i])
        for i in range(n if blended.line_part > 0 else 0):
            if scratch.bounded[i] == scratch.sample[i]:
                jacobian[i] += blended.line_part * model.line_slope[(table + o) * model.config.input_stride + i]
    if details.jacobian:
        memcpy(details.jacobian, jacobian, n * sizeof(double))
    if details.hessian:
        memset(details.hessian, 0, n * n * sizeof(double))
    if details.hessian and not blended.is_bounded:
        for c in range(blended.n_chosen):
            term = field_term(model, scratch, table, c, o, blended)
            add_curvature(model, scratch, term, fields_part * term.share, details.hessian)


cdef void explain_confidence(
    const Model* model, Scratch* scratch, Py_ssize_t table, Py_ssize_t o, Blend blended, Details details
) noexcept nogil:
    """The confidence is sqrt(V). The reference blend has its own v, adds e^2, and divides V by sum(a)."""
    cdef Py_ssize_t c, i, n = model.config.n_inputs
    cdef const double* dq = gradient_row(model, scratch, Q_GRADIENT)
    cdef const double* slope = gradient_row(model, scratch, SLOPE)
    cdef double* own_gradient = gradient_row(model, scratch, VARIANCE_GRADIENT)
    cdef double* share_gradient = cleared_row(model, scratch, SHARE_GRADIENT)
    cdef double* gradient = cleared_row(model, scratch, TOTAL_GRADIENT)
    cdef double own, variance = 0, output_variance = model.variance[model.config.input_stride + table + o]
    cdef Term term
    for c in range(blended.n_chosen):
        term = field_term(model, scratch, table, c, o, blended)
        if term.share == 0:
            continue
        if model.config.reference_blend:
            own = projection_variance(model, scratch, term.field, scratch.weights[c], term.decay)
            own += term.deviation * term.deviation
            accumulate(<vec*>own_gradient, 1, 2 * term.deviation, <vec*>slope, vectors(n))
        else:
            own = own_variance(model, scratch, term, o, output_variance)
        variance += term.share * own
        for i in range(n):
            share_gradient[i] += term.share * term.decay * dq[i]
            gradient[i] += term.share * (own * term.decay * dq[i] + own_gradient[i])

    cdef double confidence = sqrt(
        fabs(variance) / blended.total if model.config.reference_blend else variance
    )
    if blended.n_chosen == 0:
        confidence = UNKNOWN * (sqrt(output_variance) if output_variance > 0 else 1)
    if details.confidence:
        details.confidence[0] = confidence
    if details.confidence_gradient:
        for i in range(n):
            details.confidence_gradient[i] = 0 if variance == 0 else confidence / 2 * (
                gradient[i] / variance - (1 + model.config.reference_blend) * share_gradient[i]
            )


cdef inline double* advanced(double* wanted, Py_ssize_t n_values) noexcept nogil:
    return wanted + n_values if wanted else NULL


cdef bint explain(const Model* model, Scratch* scratch, const double* x, Details details) noexcept nogil:
    cdef Py_ssize_t table, o, n = model.config.n_inputs
    cdef Blend blended
    cdef double y, nearest
    if not take_inputs(model, scratch, x):
        return False
    bound_inputs(model, scratch)
    if model.config.n_terms:
        evaluate_terms(model, scratch, x)
    for table in range(model.config.n_tables):
        nearest = search_table(model, scratch, table)
        blended.n_chosen = choose_blend(model, scratch, nearest)
        blended.total = blend(model, scratch, table, blended.n_chosen, scratch.residual)
        if not blended.total > 0:
            blended.n_chosen = 0
        for o in range(model.config.table_outputs):
            blended.y = scratch.residual[o]
            blended.line_part = line_part(model, table + o, blended.total * share_at(nearest))
            if blended.line_part > 0:
                blended.y += blended.line_part * (line_value(model, scratch, table + o) - blended.y)
            y = blended.y + trend_value(model, scratch, table + o)
            blended.is_bounded = bound_output(model, table + o, y) != y
            if details.jacobian or details.hessian:
                explain_slopes(model, scratch, table, o, blended, details)
            if details.confidence or details.confidence_gradient:
                explain_confidence(model, scratch, table, o, blended, details)
            unstretch(model, scratch, gradient_row(model, scratch, JACOBIAN), details)
            if (details.jacobian or details.hessian) and not blended.is_bounded:
                explain_trend(model, scratch, table + o, details)
            details.jacobian = advanced(details.jacobian, n)
            details.hessian = advanced(details.hessian, n * n)
            details.confidence = advanced(details.confidence, 1)
            details.confidence_gradient = advanced(details.confidence_gradient, n)
    return True
