# Choosing how much of each candidate fit to use, for each output.
# On a smooth stream every candidate predicts the next sample well, so they are scored as they were
# stored up to one lag ago.

# By trial: a shorter memory, or a larger step, follows a new motion sooner and makes the mix noisier.
cdef const double MIX_MEMORY = 5000  # samples
cdef const double LARGEST_MIX_STEP = 0.05
cdef const double EXTRA_CURVATURE = 1e-3  # relative; keeps rounding from moving the mix between candidates that agree
cdef const double MIX_ERROR_FLOOR = 1e-3  # variances; keeps an almost exact hit from counting without bound
cdef double[N_CANDIDATES] FIRST_MIX = [0.5, 0.25, 0.25, 0]  # moderate ridges, until errors have been measured


cdef void start_mix(Model* model) noexcept nogil:
    cdef Py_ssize_t o
    memset(model.mix_errors, 0, model.config.n_outputs * N_CANDIDATES * sizeof(quad))
    for o in range(model.config.n_outputs):
        memcpy(model.mix + o * N_CANDIDATES, FIRST_MIX, sizeof(quad))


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
    cdef Py_ssize_t c, i, o, n = model.config.n_inputs, n_outputs = model.config.n_outputs
    cdef quad* errors = <quad*>scratch.totals
    cdef const Field* field
    cdef const quad* stored
    cdef quad error
    memset(errors, 0, n_outputs * sizeof(quad))
    for c in range(n_chosen):
        field = field_at(model, 0, scratch.chosen[c])
        if not field.has_candidates:
            memset(scratch.field_errors + c * n_outputs, 0, n_outputs * sizeof(double))
            continue
        subtract(<vec*>scratch.offset, <vec*>scratch.bounded, part(field, model.at.centre), vectors(n))
        stored = <quad*>values(field, model.at.candidates)
        for o in range(n_outputs):
            error = quad_of(scratch.sample[model.config.input_stride + o]) - stored[n]
            for i in range(n):
                error -= stored[i] * quad_of(scratch.offset[i])
            errors[o] += quad_of(scratch.weights[c]) * error
            scratch.field_errors[c * n_outputs + o] = quad_sum((<quad*>model.mix)[o] * error)
            stored += n + 1


cdef void improve_mix(double* mix, const double* products) noexcept nogil:
    """One step on mix' products mix: move share from the most harmful candidate to the most helpful."""
    cdef double[N_CANDIDATES] gradient
    cdef Py_ssize_t i, best = 0, worst = -1
    for i in range(N_CANDIDATES):
        gradient[i] = quad_sum((<quad*>products)[i] * (<quad*>mix)[0])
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


cdef void score_candidates(Model* model, Scratch* scratch, double novelty) noexcept nogil:
    """Take in the errors that `candidate_errors` found, and improve one output's mix."""
    cdef Py_ssize_t i, o
    cdef quad* products = <quad*>model.mix_errors
    cdef quad errors
    cdef double precision, mean_square, weight
    for o in range(model.config.n_outputs):
        errors = (<quad*>scratch.totals)[o]
        # Large errors count for less than their squares, so that a few spikes do not decide.
        precision = model.precision[model.config.input_stride + o]
        mean_square = quad_sum(errors * errors) * precision / N_CANDIDATES
        weight = novelty * precision / sqrt(sqrt(mean_square + MIX_ERROR_FLOOR))
        for i in range(o * N_CANDIDATES, (o + 1) * N_CANDIDATES):
            products[i] = quad_of(1 - novelty / MIX_MEMORY) * products[i] + quad_of(weight * scratch.totals[i]) * errors
    o = output_in_turn(model)
    improve_mix(model.mix + o * N_CANDIDATES, model.mix_errors + o * N_CANDIDATES * N_CANDIDATES)
