# Choosing how much of each candidate fit to use, for each output.
# On a smooth stream every candidate predicts the next sample well, so they are scored as they were
# stored up to one lag ago.

# By trial: a shorter memory, or a larger step, follows a new motion sooner and makes the mix noisier.
cdef const double MIX_MEMORY = 5000  # samples
cdef const double LARGEST_MIX_STEP = 0.05
cdef const double EXTRA_CURVATURE = 1e-3  # relative; keeps rounding from moving the mix between candidates that agree
cdef const double MIX_ERROR_FLOOR = 1e-3  # variances; keeps an almost exact hit from counting without bound
cdef const double MOST_UNDER_TEST = 0.1  # of the blend; faint fields are tested long, and must not stop the scoring


cdef void store_candidates(Model* model, Scratch* scratch, Py_ssize_t n_chosen) noexcept nogil:
    """Renew the candidates of the nearest chosen field whose last are a lag old."""
    cdef Field* due = NULL
    cdef Field* field
    cdef double nearest = INFINITY
    cdef Py_ssize_t c
    for c in range(n_chosen):
        field = field_at(model, 0, scratch.chosen[c])
        if model.stream.path_length - field.refreshed_at >= 1 and scratch.chosen_distances[c] < nearest:
            due, nearest = field, scratch.chosen_distances[c]
    if due:
        solve_candidates(model, scratch, due, True)
        due.refreshed_at = model.stream.path_length
        due.has_candidates = 1


cdef void candidate_errors(const Model* model, Scratch* scratch, Py_ssize_t n_chosen) noexcept nogil:
    """Each candidate's blended errors go to scratch.totals, and each field's mixed ones to scratch.field_errors."""
    cdef Py_ssize_t c, i, j, o, n = model.config.n_inputs, n_outputs = model.config.n_outputs
    cdef Py_ssize_t groups = vectors(N_CANDIDATES)
    cdef vec* errors = <vec*>scratch.totals
    cdef const Field* field
    cdef const vec* stored
    cdef vec error, mixed
    memset(errors, 0, n_outputs * N_CANDIDATES * sizeof(double))
    for c in range(n_chosen):
        field = field_at(model, 0, scratch.chosen[c])
        if not field.has_candidates:
            memset(scratch.field_errors + c * n_outputs, 0, n_outputs * sizeof(double))
            continue
        subtract(<vec*>scratch.offset, <vec*>scratch.bounded, part(field, model.at.centre), vectors(n))
        for o in range(n_outputs):
            mixed = splat(0)
            for j in range(groups):
                stored = part(field, model.at.candidates) + o * (n + 1) * groups + j
                error = splat(scratch.sample[model.config.input_stride + o]) - stored[n * groups]
                for i in range(n):
                    error -= stored[i * groups] * splat(scratch.offset[i])
                errors[o * groups + j] += splat(scratch.weights[c]) * error
                mixed += (<vec*>model.mix)[o * groups + j] * error
            scratch.field_errors[c * n_outputs + o] = lane_sum(mixed)


cdef void improve_mix(double* mix, const double* products) noexcept nogil:
    """One step on mix' products mix: move share from the most harmful candidate to the most helpful."""
    cdef double[N_CANDIDATES] gradient
    cdef Py_ssize_t i, best = 0, worst = -1
    for i in range(N_CANDIDATES):
        gradient[i] = dot(<vec*>(products + i * N_CANDIDATES), <vec*>mix, vectors(N_CANDIDATES))
        if gradient[i] < gradient[best]:
            best = i
        if mix[i] > 0 and (worst < 0 or gradient[i] > gradient[worst]):
            worst = i
    if worst < 0:
        return
    cdef double own = products[best * N_CANDIDATES + best] + products[worst * N_CANDIDATES + worst]
    cdef double curvature = (1 + EXTRA_CURVATURE) * own - 2 * products[best * N_CANDIDATES + worst]
    cdef double moved
    if curvature > 0:
        moved = min(mix[worst], (gradient[worst] - gradient[best]) / curvature, LARGEST_MIX_STEP)
        mix[worst] -= moved
        mix[best] += moved


cdef inline bint may_predate_change(const Model* model, const Scratch* scratch, Py_ssize_t n_chosen) noexcept nogil:
    """Fields under test may hold fits from before a change, whose large errors would set the mix for a long time.

    With a trend, the fields fit only what it leaves, and the scoring goes on.
    """
    cdef Py_ssize_t c
    cdef double share = 0
    for c in range(n_chosen):
        if field_at(model, 0, scratch.chosen[c]).test_weight > 0:
            share += scratch.weights[c]
    return share > MOST_UNDER_TEST and not model.config.n_terms


cdef void score_candidates(Model* model, Scratch* scratch, double novelty) noexcept nogil:
    """Take in the errors that `candidate_errors` found, and improve one output's mix."""
    cdef Py_ssize_t i, o, groups = vectors(N_CANDIDATES)
    cdef const vec* errors
    cdef double precision, mean_square, weight
    for o in range(model.config.n_outputs):
        errors = <vec*>(scratch.totals + o * N_CANDIDATES)
        # Large errors count for less than their squares, so that a few spikes do not decide.
        precision = model.precision[model.config.input_stride + o]
        mean_square = dot(errors, errors, groups) * precision / N_CANDIDATES
        weight = novelty * precision / sqrt(sqrt(mean_square + MIX_ERROR_FLOOR))
        for i in range(N_CANDIDATES):
            accumulate(
                <vec*>(model.mix_errors + (o * N_CANDIDATES + i) * N_CANDIDATES), 1 - novelty / MIX_MEMORY,
                weight * scratch.totals[o * N_CANDIDATES + i], errors, groups,
            )
    o = <Py_ssize_t>(<unsigned long long>model.stream.n_samples % model.config.n_outputs)
    improve_mix(model.mix + o * N_CANDIDATES, model.mix_errors + o * N_CANDIDATES * N_CANDIDATES)
