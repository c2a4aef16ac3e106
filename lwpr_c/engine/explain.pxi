# Derivatives and confidence of the blend y = sum(a p) / sum(a), with a a field's share and p its plane.
# With e = p - y, g the plane's slope and l the gradient of log a:
#   Jacobian  J = sum(a (g + e l)) / sum(a)
#   Hessian   H = sum(a (l (g - J)' + (g - J) l' + e (l l' + dl/dx))) / sum(a)
#   variance  V = sum(a v) / sum(a), with v the variance of the blend's errors around the field

cdef const double UNKNOWN = 1e20  # the confidence, in standard deviations, when there is no field to ask
# Parts of the output's variance that a field adds to its own:
cdef const double YOUTH_DOUBT = 0.1  # while it is untested
cdef const double DISTANCE_DOUBT = 0.01  # at twice the q where a new field would be created


cdef struct Term:  # one field's part in one output, with scratch.gradients holding its gradients
    double share, deviation, q
    double decay, decay_change  # d log(a) / dq, and its derivative


cdef enum:  # rows of scratch.gradients
    Q_GRADIENT, SLOPE, JACOBIAN, SHARE_GRADIENT, VARIANCE_GRADIENT, TOTAL_GRADIENT


cdef inline double* gradient_row(const Model* model, const Scratch* scratch, Py_ssize_t row) noexcept nogil:
    return scratch.gradients + row * model.config.input_stride


cdef inline double* cleared_row(const Model* model, const Scratch* scratch, Py_ssize_t row) noexcept nogil:
    return <double*>memset(gradient_row(model, scratch, row), 0, model.config.input_stride * sizeof(double))


cdef Term field_term(
    const Model* model, Scratch* scratch, const Field* field, Py_ssize_t c, Py_ssize_t o, double y
) noexcept nogil:
    """Also fills the rows Q_GRADIENT and SLOPE."""
    cdef const double* slope = values(field, model.at.slope + o * model.config.input_stride)
    cdef Py_ssize_t i
    cdef Term term
    term.share = scratch.weights[c] * field.credit
    term.q = scratch.chosen_distances[c]
    term.deviation = values(field, model.at.mean_y)[o] - y
    pull_towards(model, scratch, field, scratch.sample)
    for i in range(model.config.n_inputs):
        term.deviation += slope[i] * (scratch.bounded[i] - values(field, model.at.mean_x)[i])
        gradient_row(model, scratch, Q_GRADIENT)[i] = 2 * scratch.pulled[i] * model.inverse_scale[i]
        gradient_row(model, scratch, SLOPE)[i] = slope[i] if scratch.bounded[i] == scratch.sample[i] else 0
    if model.config.reference_blend:
        term.decay = kernel_decay(model, term.q)
        term.decay_change = -term.decay * term.decay / 2 if model.config.bisquare else 0
    else:
        term.decay = -8 / (TAIL + term.q)
        term.decay_change = term.decay * term.decay / 8
    return term


cdef void add_curvature(
    const Model* model, const Scratch* scratch, const Field* field, Term term, double* hessian
) noexcept nogil:
    cdef const double* dq = gradient_row(model, scratch, Q_GRADIENT)
    cdef const double* slope = gradient_row(model, scratch, SLOPE)
    cdef const double* jacobian = gradient_row(model, scratch, JACOBIAN)
    cdef const double* metric = values(field, model.at.metric)
    cdef Py_ssize_t i, j, n = model.config.n_inputs
    cdef double entry, bend
    for i in range(n):
        for j in range(n):
            if model.config.full_metric:
                entry = metric[i * model.config.input_stride + j]
            else:
                entry = metric[i] if i == j else 0
            bend = 2 * term.decay * entry * model.inverse_scale[i] * model.inverse_scale[j]
            bend += (term.decay * term.decay + term.decay_change) * dq[i] * dq[j]
            hessian[i * n + j] += term.share * (
                term.decay * (dq[i] * (slope[j] - jacobian[j]) + dq[j] * (slope[i] - jacobian[i]))
                + term.deviation * bend
            )


cdef double own_variance(
    const Model* model, Scratch* scratch, const Field* field, Py_ssize_t output, Py_ssize_t o, Term term
) noexcept nogil:
    """The field's measured error, plus the output's variance for being untested or far from x.

    Its gradient goes in the row VARIANCE_GRADIENT.
    """
    cdef double spread = model.variance[model.config.input_stride + output]
    cdef double beyond = max(term.q / model.config.q_create - 1, 0.0)
    cdef double doubt = spread * DISTANCE_DOUBT
    cdef double tested = 1 + field.error_weight
    cdef double error = values(field, model.at.error)[o]
    accumulate(
        <vec*>gradient_row(model, scratch, VARIANCE_GRADIENT), 0, 2 * doubt * beyond / model.config.q_create,
        <vec*>gradient_row(model, scratch, Q_GRADIENT), vectors(model.config.n_inputs),
    )
    return error + YOUTH_DOUBT * spread / (tested * tested) + doubt * beyond * beyond


cdef void explain_output(
    const Model* model, Scratch* scratch, Py_ssize_t table, Py_ssize_t o, Py_ssize_t n_chosen,
    double y, double total, const Details* details
) noexcept nogil:
    cdef Py_ssize_t c, i, n = model.config.n_inputs, output = table + o
    cdef const double* dq = gradient_row(model, scratch, Q_GRADIENT)
    cdef const double* slope = gradient_row(model, scratch, SLOPE)
    cdef double* jacobian = cleared_row(model, scratch, JACOBIAN)
    cdef bint flat = bound_output(model, output, y) != y
    cdef const Field* field
    cdef Term term
    for c in range(n_chosen):
        term = field_term(model, scratch, field_at(model, table, scratch.chosen[c]), c, o, y)
        for i in range(n):
            jacobian[i] += term.share / total * (slope[i] + term.deviation * term.decay * dq[i])
    if details.jacobian:
        for i in range(n):
            details.jacobian[output * n + i] = 0 if flat else jacobian[i]
    if details.hessian:
        memset(details.hessian + output * n * n, 0, n * n * sizeof(double))
        for c in range(0 if flat else n_chosen):
            field = field_at(model, table, scratch.chosen[c])
            term = field_term(model, scratch, field, c, o, y)
            term.share /= total
            add_curvature(model, scratch, field, term, details.hessian + output * n * n)
    if details.confidence or details.confidence_gradient:
        explain_confidence(model, scratch, table, o, n_chosen, y, total, details)


cdef void explain_confidence(
    const Model* model, Scratch* scratch, Py_ssize_t table, Py_ssize_t o, Py_ssize_t n_chosen,
    double y, double total, const Details* details
) noexcept nogil:
    """The confidence is sqrt(V). The reference blend has its own v, adds e^2, and divides V by sum(a)."""
    cdef Py_ssize_t c, i, n = model.config.n_inputs, output = table + o
    cdef const double* dq = gradient_row(model, scratch, Q_GRADIENT)
    cdef const double* slope = gradient_row(model, scratch, SLOPE)
    cdef double* own_gradient = gradient_row(model, scratch, VARIANCE_GRADIENT)
    cdef double* share_gradient = cleared_row(model, scratch, SHARE_GRADIENT)
    cdef double* gradient = cleared_row(model, scratch, TOTAL_GRADIENT)
    cdef double own, share, variance = 0
    cdef const Field* field
    cdef Term term
    for c in range(n_chosen):
        field = field_at(model, table, scratch.chosen[c])
        term = field_term(model, scratch, field, c, o, y)
        if term.share == 0:
            continue
        if model.config.reference_blend:
            own = projection_variance(model, scratch, field, scratch.weights[c], term.decay)
            own += term.deviation * term.deviation
            accumulate(<vec*>own_gradient, 1, 2 * term.deviation, <vec*>slope, vectors(n))
        else:
            own = own_variance(model, scratch, field, output, o, term)
        share = term.share / total
        variance += share * own
        for i in range(n):
            share_gradient[i] += share * term.decay * dq[i]
            gradient[i] += share * (
                own * term.decay * dq[i] + own_gradient[i]
            )

    cdef double confidence = sqrt(fabs(variance) / total if model.config.reference_blend else variance)
    cdef double spread = sqrt(model.variance[model.config.input_stride + output])
    if details.confidence:
        details.confidence[output] = confidence if n_chosen else UNKNOWN * (spread if spread > 0 else 1)
    if details.confidence_gradient:
        for i in range(n):
            details.confidence_gradient[output * n + i] = 0 if variance == 0 else confidence / 2 * (
                gradient[i] / variance - (1 + model.config.reference_blend) * share_gradient[i]
            )


cdef bint explain(
    const Model* model, Scratch* scratch, const double* x, const Details* details
) noexcept nogil:
    cdef Py_ssize_t table, o, n_chosen
    cdef double total
    if not take(scratch.sample, x, model.config.n_inputs):
        return False
    bound_inputs(model, scratch)
    for table in range(model.config.n_tables):
        n_chosen = choose_blend(model, scratch, survey(model, scratch, table))
        total = blend(model, scratch, table, n_chosen, scratch.residual)
        for o in range(model.config.table_outputs):
            explain_output(
                model, scratch, table, o, n_chosen if total > 0 else 0, scratch.residual[o], total, details
            )
    return True
