# Local least squares for all outputs at once. A field keeps weighted means and moments, which cannot
# wind up as a recursive inverse does, and each sample re-solves a few fields' slopes from them.

# Solves are most of a sample's cost. By trial: more of them keep the slopes fresher, and take longer.
cdef const Py_ssize_t SOLVES_PER_SAMPLE = 4
cdef const double WORTH_SOLVING = 0.01  # the unsolved part of a field's weight; less would hardly move its slopes
cdef const Py_ssize_t CHECKED_IN_TURN = 8  # fields beside those that learned, so that idle ones are solved too
# The global line is only a prior. By trial: it forgets as slowly as an old field, and its ridge grows with its weight,
# which costs a little bias and keeps inputs that move together from getting large opposite slopes.
cdef const double LINE_MEMORY = 1e5  # samples
cdef const double LINE_RIDGE = 1e-3  # per sample
cdef const double LEAST_FIT_WEIGHT = 5  # the first few samples are fitted exactly, and say nothing of the metric


cdef inline void add_moments(
    const Model* model, Scratch* scratch, Field* field, Weighting weighting
) noexcept nogil:
    cdef Py_ssize_t i, n_inputs = model.config.n_inputs, n = vectors(n_inputs)
    cdef Py_ssize_t stride = model.config.input_stride
    cdef vec* offset = <vec*>scratch.offset
    cdef vec* row
    cdef double* mean_y = values(field, model.at.mean_y)
    cdef double change, gain = weighting.weight * (1 - weighting.share)
    subtract(offset, <vec*>scratch.sample, part(field, model.at.mean_x), n)
    accumulate(part(field, model.at.mean_x), 1, weighting.share, offset, n)
    for i in range(n_inputs):  # the lower triangle is enough
        row = part(field, model.at.moments + i * stride)
        accumulate(row, weighting.keep, gain * scratch.offset[i], offset, vectors(i + 1))
    for i in range(model.config.n_outputs):
        change = scratch.sample[stride + i] - mean_y[i]
        mean_y[i] += weighting.share * change
        row = part(field, model.at.moments + (n_inputs + i) * stride)
        accumulate(row, weighting.keep, gain * change, offset, n)
    field.unsolved += weighting.weight


cdef bint learn_line(Model* model, Scratch* scratch, double novelty) noexcept nogil:
    """Update the global line, and say whether that took a solve."""
    cdef Field* line = <Field*>model.line
    cdef double keep = 1 - novelty / LINE_MEMORY
    line.weight = keep * line.weight + novelty
    add_moments(model, scratch, line, Weighting(weight=novelty, keep=keep, share=novelty / line.weight))
    if line.unsolved < WORTH_SOLVING * line.weight:
        return False
    solve_plain(model, scratch, line, 1 + LINE_RIDGE * line.weight)
    return True


cdef inline void solve_field(const Model* model, Scratch* scratch, Field* field) noexcept nogil:
    if model.config.uses_candidates:
        solve_candidates(model, scratch, field, False)
    else:
        solve_plain(model, scratch, field, model.config.ridge)


cdef void solve_stalest(Model* model, Scratch* scratch, Py_ssize_t n_chosen) noexcept nogil:
    """Solve the field with the most unsolved data, among the chosen and the next few in turn."""
    cdef Py_ssize_t c, k, n_fields = count(model, 0), turn = <Py_ssize_t>model.tables.next_to_solve
    cdef Field* stalest = NULL
    cdef Field* field
    cdef double most = WORTH_SOLVING
    for c in range(n_chosen + CHECKED_IN_TURN):
        k = scratch.chosen[c] if c < n_chosen else (turn + c - n_chosen) % n_fields
        field = field_at(model, 0, k)
        if field.unsolved > most * field.weight:
            stalest, most = field, field.unsolved / field.weight
    model.tables.next_to_solve = (turn + CHECKED_IN_TURN) % n_fields
    if stalest:
        solve_field(model, scratch, stalest)


cdef void outdate_slopes(Model* model) noexcept nogil:
    """Slopes fitted to the noise of an input that has since begun to move would be far too steep."""
    cdef Py_ssize_t k
    (<Field*>model.line).unsolved = (<Field*>model.line).weight
    for k in range(count(model, 0)):
        field_at(model, 0, k).unsolved = field_at(model, 0, k).weight


cdef void describe_fit(const Model* model, Scratch* scratch, const Field* field, Fit* fit) noexcept nogil:
    cdef Py_ssize_t i, n = model.config.n_inputs
    cdef double* features = fit_features(fit)
    cdef double* gains = fit_gains(model, fit)
    fit.n_features = 1 + n if field.weight > LEAST_FIT_WEIGHT else 0
    plane_errors(model, scratch, 0, field, fit_errors(model, fit))
    features[0], gains[0] = 1, 1 / field.weight
    for i in range(n):
        features[1 + i] = scratch.offset[i] * model.inverse_scale[i]
    solve_gains(model, field, features + 1, gains + 1)


cdef void learn_rls(Model* model, Scratch* scratch, Py_ssize_t n_chosen, Progress progress) noexcept nogil:
    cdef Py_ssize_t c, _, n_solves = SOLVES_PER_SAMPLE
    cdef Field* field
    cdef Weighting weighting
    if model.config.uses_candidates and learn_line(model, scratch, progress.novelty):
        n_solves -= 1
    for c in range(n_chosen):
        field = field_at(model, 0, scratch.chosen[c])
        weighting = weigh_sample(model, scratch, 0, c, progress)
        add_moments(model, scratch, field, weighting)
        if model.config.learn_metric:
            fit_at(model, scratch, c).weighting = weighting
            describe_fit(model, scratch, field, fit_at(model, scratch, c))
    for _ in range(n_solves):
        solve_stalest(model, scratch, n_chosen)
