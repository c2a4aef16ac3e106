# Choosing how much of each candidate fit to use, for each output.
# On a smooth stream every candidate predicts the next sample well, so they are judged as they were
# held up to one lag of travel ago.

cdef const double MIX_MEMORY = 5000  # samples
cdef const double MOST_ON_TRIAL = 0.1  # of the blend; faint fields stay long on trial, and must not stop the judging


cdef void hold_candidates(Model* model, Scratch* scratch, Py_ssize_t n_chosen) noexcept nogil:
    """Renew the candidates of the nearest chosen field whose last are a lag old."""
    cdef Field* due = NULL
    cdef Field* field
    cdef double nearest = INFINITY
    cdef Py_ssize_t c
    for c in range(n_chosen):
        field = field_at(model, 0, scratch.chosen[c])
        if model.stream.travel - field.held_at >= 1 and scratch.chosen_distances[c] < nearest:
            due, nearest = field, scratch.chosen_distances[c]
    if due:
        solve_candidates(model, scratch, due, True)
        due.held_at = model.stream.travel
        due.is_held = 1


cdef void held_errors(const Model* model, Scratch* scratch, Py_ssize_t n_chosen) noexcept nogil:
    """Each candidate's blended errors go to scratch.totals, and each field's mixed ones to scratch.field_errors."""
    cdef Py_ssize_t c, i, j, o, n = model.config.n_inputs, n_outputs = model.config.n_outputs
    cdef Py_ssize_t groups = vectors(LANES)
    cdef vec* errors = <vec*>scratch.totals
    cdef const Field* field
    cdef const vec* held
    cdef vec error, mixed
    memset(errors, 0, n_outputs * LANES * sizeof(double))
    for c in range(n_chosen):
        field = field_at(model, 0, scratch.chosen[c])
        subtract(<vec*>scratch.offset, <vec*>scratch.bounded, part(field, model.at.centre), vectors(n))
        for o in range(n_outputs):
            mixed = splat(0)
            for j in range(groups if field.is_held else 0):
                held = part(field, model.at.held) + o * (n + 1) * groups + j
                error = splat(scratch.sample[model.config.input_stride + o]) - held[n * groups]
                for i in range(n):
                    error -= held[i * groups] * splat(scratch.offset[i])
                errors[o * groups + j] += splat(scratch.weights[c]) * error
                mixed += (<vec*>model.mix)[o * groups + j] * error
            scratch.field_errors[c * n_outputs + o] = lane_sum(mixed)


cdef void improve_mix(double* mix, const double* products) noexcept nogil:
    """One step on mix' products mix: move share from the most harmful candidate to the most helpful."""
    cdef double[LANES] gradient
    cdef Py_ssize_t i, best = 0, worst = -1
    for i in range(LANES):
        gradient[i] = dot(<vec*>(products + i * LANES), <vec*>mix, vectors(LANES))
        if gradient[i] < gradient[best]:
            best = i
        if mix[i] > 0 and (worst < 0 or gradient[i] > gradient[worst]):
            worst = i
    if worst < 0:
        return
    cdef double own = products[best * LANES + best] + products[worst * LANES + worst]
    # The extra curvature keeps rounding from moving the mix between candidates that agree.
    cdef double curvature = (1 + 1e-3) * own - 2 * products[best * LANES + worst]
    cdef double moved
    if curvature > 0:
        moved = min(mix[worst], (gradient[worst] - gradient[best]) / curvature, 0.05)
        mix[worst] -= moved
        mix[best] += moved


cdef inline bint holds_old_plant(const Model* model, const Scratch* scratch, Py_ssize_t n_chosen) noexcept nogil:
    """Fields on trial may hold fits from before a change, whose large errors would set the mix for a long time.

    With a trend, the fields fit only what it leaves, and the judging goes on.
    """
    cdef Py_ssize_t c
    cdef double share = 0
    for c in range(n_chosen):
        share += scratch.weights[c] * (field_at(model, 0, scratch.chosen[c]).trial > 0)
    return share > MOST_ON_TRIAL and not model.config.n_terms


cdef void judge_candidates(Model* model, Scratch* scratch, double novelty) noexcept nogil:
    """Take in the errors that `held_errors` found, and improve one output's mix."""
    cdef Py_ssize_t i, o, groups = vectors(LANES)
    cdef const vec* errors
    cdef double precision, mean_square, weight
    for o in range(model.config.n_outputs):
        errors = <vec*>(scratch.totals + o * LANES)
        # Large errors count for less than their squares, so that a few spikes do not decide.
        precision = model.precision[model.config.input_stride + o]
        mean_square = dot(errors, errors, groups) * precision / LANES
        weight = novelty * precision / sqrt(sqrt(mean_square + 1e-3))
        for i in range(LANES):
            accumulate(
                <vec*>(model.mix_errors + (o * LANES + i) * LANES), 1 - novelty / MIX_MEMORY,
                weight * scratch.totals[o * LANES + i], errors, groups,
            )
    o = <Py_ssize_t>(<unsigned long long>model.stream.n_samples % model.config.n_outputs)
    improve_mix(model.mix + o * LANES, model.mix_errors + o * LANES * LANES)
