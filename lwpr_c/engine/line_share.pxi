# The global line joins every blend with a share that does not fall with distance, so it answers where the fields
# are far. Each output learns that share, by comparing the errors that N_SHARES others would have given.

# Over the share of a field at the distance where a new one is created. By trial: with more, the line takes over
# nearer to the fields, which suits a motion that never repeats and harms one that does.
cdef const double USUAL_SHARE = 0.01
cdef const double SHARE_STEP = 10  # between those that are compared
cdef const double N_SMALLER_SHARES = 2  # of them, than the usual one
# Errors lean to about the latest eighth of the samples, or a young line's would count against it for long.
cdef const double SHARE_RECENCY = 8
cdef const double SHARE_MEMORY = 5000  # samples
# Stored candidates are judged a lag late and the line is not, which flatters it on a smooth path. By trial: there,
# each step from the usual share must lower the error by this part.
cdef const double SHARE_DOUBT = 0.25


cdef inline double line_part(const Model* model, Py_ssize_t output, double coverage) noexcept nogil:
    """The line's part of a prediction, 0..1, beside fields whose shares add up to `coverage`."""
    cdef double share = model.line_share[output] if model.config.has_line else 0
    return share / (share + coverage) if share > 0 else 0


cdef void start_line_shares(Model* model) noexcept nogil:
    cdef Py_ssize_t o
    memset(model.share_errors, 0, model.config.n_outputs * N_SHARES * sizeof(double))
    for o in range(model.config.n_outputs):
        model.line_share[o] = USUAL_SHARE * share_at(model.config.q_create)


cdef inline double best_share(
    Model* model, Py_ssize_t output, double fields_error, double line_error, double coverage, double novelty
) noexcept nogil:
    """Take in each share's error on the sample, and return the one that has done best."""
    cdef double* errors = model.share_errors + output * N_SHARES
    cdef double precision = model.precision[model.config.input_stride + output]
    cdef double gain = min(novelty * max(SHARE_RECENCY / model.stream.weight, 1 / SHARE_MEMORY), 1.0)
    cdef double dependence = 1 - model.line.independent_weight / (1 + model.line.weight)
    cdef double doubt = SHARE_DOUBT * dependence if model.config.uses_candidates else 0
    cdef double share = USUAL_SHARE * share_at(model.config.q_create) / pow(SHARE_STEP, N_SMALLER_SHARES)
    cdef double error, cost, best = share, least = INFINITY
    cdef Py_ssize_t j
    for j in range(N_SHARES):
        error = fields_error + share / (share + coverage) * (line_error - fields_error)
        errors[j] += gain * (precision * error * error - errors[j])
        cost = errors[j] * (1 + doubt * fabs(j - N_SMALLER_SHARES))
        if cost < least:
            best, least = share, cost
        share *= SHARE_STEP
    return best


cdef inline double weigh_line(
    Model* model, const Scratch* scratch, Py_ssize_t output, double fields_error, double coverage, Progress progress
) noexcept nogil:
    """Move the line's share towards the best one, by up to a factor of e in a lag. Return the error with the line."""
    cdef double line_error = scratch.sample[model.config.input_stride + output] - line_value(model, scratch, output)
    cdef double error = fields_error + line_part(model, output, coverage) * (line_error - fields_error)
    cdef double best = best_share(model, output, fields_error, line_error, coverage, progress.novelty)
    cdef double share = model.line_share[output], step = 1 + progress.path_length
    model.line_share[output] = min(max(best, share / step), share * step) if share > 0 else best
    return error
