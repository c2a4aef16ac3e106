# One sample, from start to end.

cdef const double LEAST_NOVELTY = 1e-4  # a sample below this changes no field


cdef inline bint measure_error(
    Model* model, Scratch* scratch, Py_ssize_t table, double nearest, Pace pace
) noexcept nogil:
    """Write the model's error on the sample, before learning it, to scratch.residual; false if unknown."""
    cdef bint has_candidates = mixes_candidates(model)
    cdef Py_ssize_t c, o, n_outputs = model.config.table_outputs
    cdef Py_ssize_t n_chosen = choose_nearest(scratch, blend_limit(nearest), MOST_JUDGED)
    cdef const Field* field
    cdef double total = 0
    if has_candidates:
        hold_candidates(model, scratch, n_chosen)
    weigh_shares(scratch, n_chosen, nearest)
    for c in range(n_chosen):
        field = field_at(model, table, scratch.chosen[c])
        scratch.weights[c] *= field.credit * (field.is_held if has_candidates else 1)
        total += scratch.weights[c]
    if not total > 0:
        return False
    accumulate(<vec*>scratch.weights, 0, 1 / total, <vec*>scratch.weights, vectors(n_chosen))

    if has_candidates:
        held_errors(model, scratch, n_chosen)
        if not holds_old_plant(model, scratch, n_chosen):
            judge_candidates(model, scratch, pace.novelty)
    else:
        for c in range(n_chosen):
            field = field_at(model, table, scratch.chosen[c])
            plane_errors(model, scratch, table, field, scratch.field_errors + c * n_outputs)
    for o in range(n_outputs):
        total = 0
        for c in range(n_chosen):
            total += scratch.weights[c] * scratch.field_errors[c * n_outputs + o]
        scratch.residual[o] = total
    if model.config.learn_emphasis:
        note_emphasis(model, scratch, table, n_chosen, pace.novelty)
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
    field.held_at = model.stream.travel
    for _ in range(min(2, model.config.max_projections) if model.config.pls else 0):
        add_projection(model, field)
    survey(model, scratch, table)
    return 0


cdef inline Py_ssize_t choose_learners(
    const Model* model, Scratch* scratch, double shortfall, Pace pace
) noexcept nogil:
    cdef Py_ssize_t i, n_chosen = choose_nearest(
        scratch, model.config.q_learn + shortfall, model.config.max_active
    )
    cdef vec* distances = <vec*>scratch.chosen_distances
    for i in range(vectors(n_chosen)):
        distances[i] -= splat(shortfall)
        (<vec*>scratch.weights)[i] = lane_max(splat(pace.novelty) * kernel(model, distances[i]), splat(1e-30))
    return n_chosen


cdef inline void learn_table(
    Model* model, Scratch* scratch, Py_ssize_t table, Pace pace, Symptoms* symptoms
) noexcept nogil:
    cdef Py_ssize_t c
    cdef Field* field
    cdef double nearest = survey(model, scratch, table)
    cdef bint needed = model.config.adaptive or model.config.learn_metric or not model.config.reference_blend
    cdef bint measured = needed and measure_error(model, scratch, table, nearest, pace)
    cdef bint watching = measured and model.config.adaptive
    cdef double level = error_level(model, scratch.residual, table) if watching else 0
    if watching and model.config.n_terms:
        note_symptoms(model, scratch, table, symptoms)
    elif watching and nearest <= model.config.q_create:
        field = field_at(model, table, field_with(scratch, nearest))
        watch_fields(model, table, field, level, pace)

    cdef double shortfall = cover_sample(model, scratch, table, nearest)
    cdef Py_ssize_t n_chosen = choose_learners(model, scratch, shortfall, pace)
    for c in range(n_chosen if measured else 0):
        field = field_at(model, table, scratch.chosen[c])
        if field.trial <= 0:
            note_error(model, field, scratch.residual, level, scratch.weights[c])
    for c in range(n_chosen if model.config.adaptive else 0):
        field = field_at(model, table, scratch.chosen[c])
        if field.trial > 0:
            try_field(model, scratch, table, field, scratch.weights[c])
    if model.config.pls:
        learn_pls(model, scratch, table, n_chosen, pace)
    else:
        learn_rls(model, scratch, n_chosen, pace)
    if model.config.learn_metric:
        adapt_metrics(model, scratch, table, n_chosen, pace)
    if nearest < model.config.q_prune:
        prune(model, scratch, table)


cdef bint learn(Model* model, Scratch* scratch, const double* x, const double* y) noexcept nogil:
    if not (
        take_inputs(model, scratch, x)
        and take(scratch.sample + model.config.input_stride, y, model.config.n_outputs)
    ):
        return False
    model.stream.n_samples += 1
    keep_lists(model, scratch)
    if model.config.adaptive and is_glitch(model, <vec*>scratch.sample):
        return True
    cdef Pace pace = observe(model, <vec*>scratch.sample)
    cdef Py_ssize_t table
    cdef Region* region = NULL
    cdef Symptoms symptoms = Symptoms(0, 0, False)
    if model.config.self_scaling and follow_spread(model) and not model.config.pls:
        outdate_slopes(model)
    if model.config.learn_emphasis:
        step_emphasis(model, scratch)
    scale_metrics(model)
    if pace.novelty >= LEAST_NOVELTY:
        bound_inputs(model, scratch)
        if model.config.n_terms:
            region = learn_trend(model, scratch, x, pace.novelty)
        for table in range(model.config.n_tables):
            learn_table(model, scratch, table, pace, &symptoms)
        if symptoms.n_outputs == model.config.n_outputs:
            watch_region(model, region, symptoms, pace)
    return True
