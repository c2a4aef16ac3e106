# Local least squares for all outputs at once. A field keeps its moments, and each sample solves a few fields' slopes.

# Solves are much of a sample's cost. By trial: more of them keep the slopes fresher, and take longer.
cdef const Py_ssize_t SOLVES_PER_SAMPLE = 3
cdef const Py_ssize_t CHECKED_IN_TURN = 8  # fields beside those that learned, so that idle ones are solved too
cdef const double LEAST_FIT_WEIGHT = 5  # the first few samples are fitted exactly, and say nothing of the metric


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
    cdef Py_ssize_t c, _
    cdef Field* field
    cdef Weighting weighting
    for c in range(n_chosen):
        field = field_at(model, 0, scratch.chosen[c])
        weighting = weigh_sample(model, scratch, 0, c, progress)
        add_moments(
            model, scratch, values(field, model.at.mean_x), values(field, model.at.mean_y),
            values(field, model.at.moments), weighting, True,
        )
        field.unsolved += weighting.weight
        if model.config.learn_metric:
            fit_at(model, scratch, c).weighting = weighting
            describe_fit(model, scratch, field, fit_at(model, scratch, c))
    for _ in range(SOLVES_PER_SAMPLE):
        solve_stalest(model, scratch, n_chosen)
