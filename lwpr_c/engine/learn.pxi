# One sample, from start to end.

cdef double LEAST_NOVELTY = 1e-4  # a sample below this changes no field


cdef inline void learn_table(Model* model, Scratch* scratch, Py_ssize_t table, double novelty) noexcept nogil:
    scan(model, scratch, table, scratch.sample, scratch.distances)
    cdef double nearest = least(scratch.distances, count(model, table))
    cdef bint judged = False
    if not model.config.pls and model.config.ridge == 0:
        judged = judge_candidates(model, scratch, nearest, novelty)

    cdef double excess = 0  # of the nearest field's q over q_create, when the table has no room
    cdef Field* created
    cdef Py_ssize_t i
    if nearest > model.config.q_create:
        created = create_field(model, scratch, table, nearest)
        if not created:
            excess = nearest - model.config.q_create
        elif model.config.pls:
            for i in range(min(2, model.config.max_projections)):
                add_projection(model, created)
        else:
            created.held_at = model.stream.travel

    cdef Py_ssize_t n_chosen = choose_nearest(
        scratch, count(model, table), model.config.q_learn + excess, model.config.max_active
    )
    for i in range(vectors(n_chosen)):
        (<vec*>scratch.chosen_distances)[i] -= splat(excess)
        (<vec*>scratch.weights)[i] = splat(novelty) * kernel(model, (<vec*>scratch.chosen_distances)[i])
    if model.config.pls:
        learn_pls(model, scratch, table, n_chosen)
    else:
        learn_rls(model, scratch, n_chosen, novelty, judged)
    if nearest < model.config.q_prune:
        prune(model, scratch, table)


cdef bint learn(Model* model, Scratch* scratch, const double* x, const double* y) noexcept nogil:
    if not (
        take(scratch.sample, x, model.config.n_inputs)
        and take(scratch.sample + model.config.input_stride, y, model.config.n_outputs)
    ):
        return False
    cdef double novelty = observe(model, <vec*>scratch.sample)
    cdef Py_ssize_t table
    if novelty >= LEAST_NOVELTY:
        for table in range(model.config.n_tables):
            learn_table(model, scratch, table, novelty)
    return True
