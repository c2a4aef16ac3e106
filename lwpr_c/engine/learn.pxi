# One sample, from start to end.

# A sample below this changes no field. At rest it is reached after about 6,500 samples, and what is left out from
# there on adds up to a third of one.
cdef const double LEAST_NOVELTY = 1e-4
cdef const double LEAST_WEIGHT = 1e-30  # of a sample in a field, since sums of weights are divided by


cdef inline bint measure_error(
    Model* model, Scratch* scratch, Py_ssize_t table, double nearest, Progress progress
) noexcept nogil:
    """Write the model's error on the sample, before learning it, to scratch.residual; false if unknown."""
    cdef bint uses_candidates = model.config.uses_candidates
    cdef Py_ssize_t c, o, n_outputs = model.config.table_outputs
    cdef double all_shares = weigh_shares(scratch, choose(scratch, blend_limit(nearest)), nearest)
    cdef Py_ssize_t n_chosen = choose_nearest(scratch, blend_limit(nearest), MAX_SCORED)
    cdef const Field* field
    cdef double total = 0
    if uses_candidates:
        store_candidates(model, scratch, n_chosen)
    cdef double scored_shares = weigh_shares(scratch, n_chosen, nearest)
    for c in range(n_chosen):
        field = field_at(model, table, scratch.chosen[c])
        scratch.weights[c] *= field.blend_weight * (field.has_candidates if uses_candidates else 1)
        total += scratch.weights[c]
    if not total > 0:
        return False
    cdef double coverage = total * share_at(nearest) * all_shares / scored_shares  # as if the rest were like these
    accumulate(<vec*>scratch.weights, 0, 1 / total, <vec*>scratch.weights, vectors(n_chosen))

    if uses_candidates:
        candidate_errors(model, scratch, n_chosen)
        score_candidates(model, scratch, progress.novelty)
    else:
        for c in range(n_chosen):
            field = field_at(model, table, scratch.chosen[c])
            plane_errors(model, scratch, table, field, scratch.field_errors + c * n_outputs)
    for o in range(n_outputs):
        total = 0
        for c in range(n_chosen):
            total += scratch.weights[c] * scratch.field_errors[c * n_outputs + o]
        scratch.residual[o] = total
    if model.config.learn_relevance:
        note_relevance(model, scratch, table, n_chosen, progress.novelty)
    if model.config.has_line:
        for o in range(n_outputs):
            scratch.residual[o] = weigh_line(model, scratch, table + o, scratch.residual[o], coverage, progress)
    return True


cdef inline double cover_sample(
    Model* model, Scratch* scratch, Py_ssize_t table, double nearest
) noexcept nogil:
    """Create a field if none is near. Without room, return how much nearer the others must count as."""
    if nearest <= model.config.q_create:
        return 0
    cdef Field* field = create_field(model, scratch, table, nearest)
    cdef Py_ssize_t _
    if not field:
        return nearest - model.config.q_create
    field.refreshed_at = model.stream.path_length
    if model.config.pls:
        for _ in range(min(FIRST_PROJECTIONS, model.config.max_projections)):
            add_projection(model, field)
    search_table(model, scratch, table)
    return 0


cdef inline Py_ssize_t choose_learners(
    const Model* model, Scratch* scratch, double shortfall, Progress progress
) noexcept nogil:
    cdef Py_ssize_t i, n_chosen = choose_nearest(
        scratch, model.config.q_learn + shortfall, model.config.max_active
    )
    cdef vec* weights = <vec*>scratch.weights
    cdef vec* distances = <vec*>scratch.chosen_distances
    for i in range(vectors(n_chosen)):
        distances[i] -= splat(shortfall)
        weights[i] = lane_max(splat(progress.novelty) * kernel(model, distances[i]), splat(LEAST_WEIGHT))
    return n_chosen


cdef inline void learn_table(
    Model* model, Scratch* scratch, Py_ssize_t table, Progress progress, SampleErrors* errors
) noexcept nogil:
    cdef Py_ssize_t c
    cdef Field* field
    cdef double nearest = search_table(model, scratch, table)
    cdef bint needed = model.config.adaptive or model.config.learn_metric or not model.config.reference_blend
    cdef bint measured = needed and measure_error(model, scratch, table, nearest, progress)
    cdef bint detecting = measured and model.config.adaptive
    cdef double level = error_level(model, scratch.residual, table) if detecting else 0
    if detecting:
        add_sample_errors(model, scratch, table, errors)

    cdef double shortfall = cover_sample(model, scratch, table, nearest)
    cdef Py_ssize_t n_chosen = choose_learners(model, scratch, shortfall, progress)
    if measured:
        for c in range(n_chosen):
            field = field_at(model, table, scratch.chosen[c])
            if field.test_weight <= 0:
                note_error(model, field, scratch.residual, level, scratch.weights[c])
    if model.config.adaptive:
        for c in range(n_chosen):
            field = field_at(model, table, scratch.chosen[c])
            if field.test_weight > 0:
                test_field(model, scratch, table, field, scratch.weights[c])
    if model.config.pls:
        learn_pls(model, scratch, table, n_chosen, progress)
    else:
        learn_rls(model, scratch, n_chosen, progress)
    if model.config.learn_metric:
        adapt_metrics(model, scratch, table, n_chosen, progress)
    if nearest < model.config.q_prune:
        prune(model, scratch, table)


cdef inline bint take_sample(const Model* model, Scratch* scratch, const double* x, const double* y) noexcept nogil:
    return take_inputs(model, scratch, x) and take(
        scratch.sample + model.config.input_stride, y, model.config.n_outputs
    )


cdef void learn_taken(Model* model, Scratch* scratch, const double* x) noexcept nogil:
    """Learn scratch.sample. `x` is its inputs as they were given."""
    if model.stream.weight == 0 or (model.config.self_scaling and ends_first_rest(model)):
        start(model, scratch)
    cdef Progress progress = observe(model, <vec*>scratch.sample)
    cdef Py_ssize_t table, region = 0
    cdef SampleErrors errors = SampleErrors(level=0, n_outputs=0, is_familiar=False)
    if model.config.self_scaling and follow_spread(model) and not model.config.pls:
        outdate_slopes(model)
    if model.config.learn_relevance:
        step_relevance(model, scratch)
    scale_metrics(model)
    if progress.novelty < LEAST_NOVELTY:
        return
    bound_inputs(model, scratch)
    if model.config.n_terms:
        region = learn_trend(model, scratch, x, progress.novelty)
    for table in range(model.config.n_tables):
        learn_table(model, scratch, table, progress, &errors)
    if errors.n_outputs == model.config.n_outputs:
        check_errors(model, model.usual_errors + region, errors, progress)
    if model.config.has_line:
        learn_line(model, scratch, progress)


cdef void review_first_samples(Model* model, Scratch* scratch) noexcept nogil:
    """They came with no range to judge them by. If one now stands out, start again with the others."""
    cdef Py_ssize_t row, n_glitches = 0
    cdef const double* x
    for row in range(N_FIRST_SAMPLES):
        n_glitches += stands_out(model, row)
    if n_glitches == 0:
        return
    model.stream.n_skipped = n_glitches
    model.stream.weight = 0
    for row in range(N_FIRST_SAMPLES):
        x = first_sample(model, row)
        if not stands_out(model, row) and take_sample(model, scratch, x, x + model.config.n_inputs):
            learn_taken(model, scratch, x)


cdef bint learn(Model* model, Scratch* scratch, const double* x, const double* y) noexcept nogil:
    if not take_sample(model, scratch, x, y):
        return False
    cdef Py_ssize_t n = model.config.n_inputs, row = <Py_ssize_t>model.stream.n_samples
    model.stream.n_samples += 1
    keep_lists(model, scratch)
    if not (model.config.adaptive and is_glitch(model, <vec*>scratch.sample)):
        learn_taken(model, scratch, x)
    if model.config.adaptive and model.stream.n_first_samples == row < N_FIRST_SAMPLES:
        model.stream.n_first_samples += 1
        memcpy(first_sample(model, row), x, n * sizeof(double))
        memcpy(first_sample(model, row) + n, y, model.config.n_outputs * sizeof(double))
        if row == N_FIRST_SAMPLES - 1:
            review_first_samples(model, scratch)
    return True
