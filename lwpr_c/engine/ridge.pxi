# Solving a field's ridge regressions, one candidate in each lane of a quad.
# scratch.system has N + K rows of N quads (and spare rows): the scaled moments, then their LDL' factors.

# The candidates, on scaled inputs. By trial: they range from a nearly free local fit, which suits clean robots,
# to one that is nearly flat, which suits noisy ones.
cdef double[N_CANDIDATES] RIDGES = [0.5, 0.03, 30, 5]
cdef double[N_CANDIDATES] PRIORS = [1, 1, 1, 0]  # 1 shrinks the slopes to the global line's, 0 to zero


cdef inline void eliminate_block(
    quad* rows, Py_ssize_t n_rows, Py_ssize_t stride, Py_ssize_t column,
    Py_ssize_t start, Py_ssize_t stop, const quad* factors
) noexcept nogil:
    """With a constant number of rows, their sums stay in registers and do not wait for each other."""
    cdef quad[8] sums
    cdef Py_ssize_t r, k
    for r in range(n_rows):
        sums[r] = rows[r * stride + column]
    for k in range(start, stop):
        for r in range(n_rows):
            sums[r] -= rows[r * stride + k] * factors[k]
    for r in range(n_rows):
        rows[r * stride + column] = sums[r]


cdef inline void eliminate(
    quad* rows, Py_ssize_t n_rows, Py_ssize_t stride, Py_ssize_t column,
    Py_ssize_t start, Py_ssize_t stop, const quad* factors
) noexcept nogil:
    """rows[r, column] -= rows[r, start:stop] . factors[start:stop], for up to three rows more than were asked."""
    while n_rows > 4:
        eliminate_block(rows, 8, stride, column, start, stop, factors)
        rows += 8 * stride
        n_rows -= 8
    if n_rows > 0:
        eliminate_block(rows, 4, stride, column, start, stop, factors)


cdef quad* solve_ridges(
    const Model* model, Scratch* scratch, const Field* field, const double* ridges, const double* priors
) noexcept nogil:
    """Return K rows of N slopes. The factors stay in scratch.system, with inverse pivots on the diagonal."""
    cdef Py_ssize_t i, j, o, n = model.config.n_inputs, n_outputs = model.config.n_outputs
    cdef Py_ssize_t stride = model.config.input_stride
    cdef const double* inverse = model.inverse_scale
    cdef const double* moments = values(field, model.at.moments)
    cdef quad* system = <quad*>scratch.system
    cdef quad* slopes = system + n * n
    cdef quad* factors = slopes + (n_outputs + 3) * n
    cdef quad ridge, pull
    memcpy(&ridge, ridges, sizeof(quad))

    for i in range(n):
        for j in range(i + 1):
            system[i * n + j] = quad_of(moments[i * stride + j] * inverse[i] * inverse[j])
        system[i * n + i] += ridge + quad_of(RELATIVE_RIDGE) * system[i * n + i]
        for o in range(n_outputs):
            slopes[o * n + i] = quad_of(moments[(n + o) * stride + i] * inverse[i])
        if priors and inverse[i] > 0:
            memcpy(&pull, priors, sizeof(quad))
            pull *= ridge * quad_of(1 / inverse[i])
            for o in range(n_outputs):
                slopes[o * n + i] += pull * quad_of(model.prior_slope[o * stride + i])
    for j in range(n):
        for i in range(j):
            factors[i] = system[j * n + i] * system[i * n + i]
        eliminate(system + j * n, n + n_outputs - j, n, j, 0, j, factors)
        system[j * n + j] = quad_of(1) / quad_max(system[j * n + j], ridge)
    for j in range(n - 1, -1, -1):
        for i in range(j + 1, n):
            factors[i] = system[i * n + j]
        eliminate(slopes, n_outputs, n, j, j + 1, n, factors)
        for o in range(n_outputs):
            slopes[o * n + j] *= system[j * n + j]
    for o in range(n_outputs):
        for j in range(n):
            slopes[o * n + j] *= quad_of(inverse[j])
    return slopes


cdef void keep_factor(const Model* model, const Scratch* scratch, Field* field) noexcept nogil:
    """Store the first lane's factors, for `solve_gains`."""
    cdef Py_ssize_t i, j, n = model.config.n_inputs
    for i in range(n):
        for j in range(i + 1):
            values(field, model.at.factor)[i * n + j] = scratch.system[(i * n + j) * N_CANDIDATES]


cdef void solve_gains(
    const Model* model, const Field* field, const double* features, double* gains
) noexcept nogil:
    """gains = inverse(scaled moments + ridge) features, as of the field's last solve."""
    cdef const double* factor = values(field, model.at.factor)
    cdef Py_ssize_t i, j, n = model.config.n_inputs
    cdef double total
    for i in range(n):
        total = features[i]
        for j in range(i):
            total -= factor[i * n + j] * gains[j]
        gains[i] = total * factor[i * n + i]
    for i in range(n - 1, 0, -1):
        for j in range(i):
            gains[j] -= factor[i * n + j] * factor[j * n + j] * gains[i]


cdef void solve_plain(const Model* model, Scratch* scratch, Field* field, double ridge) noexcept nogil:
    """Set the field's slopes by one ridge towards zero."""
    cdef quad ridges = quad_of(ridge)
    cdef const double* slopes = <double*>solve_ridges(model, scratch, field, <double*>&ridges, NULL)
    cdef Py_ssize_t i, o, n = model.config.n_inputs
    for o in range(model.config.n_outputs):
        for i in range(n):
            values(field, model.at.slope)[o * model.config.input_stride + i] = slopes[(o * n + i) * N_CANDIDATES]
    if model.config.learn_metric:
        keep_factor(model, scratch, field)
    field.unsolved = 0


cdef void solve_candidates(const Model* model, Scratch* scratch, Field* field, bint store) noexcept nogil:
    """Set the field's slopes to the mix of its candidates. `store` also keeps them, to be scored later.

    For each output, the field keeps N slopes and the value at its centre, with the candidates side by side.
    """
    cdef Py_ssize_t i, o, n = model.config.n_inputs
    cdef const quad* slopes = solve_ridges(model, scratch, field, RIDGES, PRIORS)
    cdef quad* stored = <quad*>values(field, model.at.candidates)
    cdef double* mixed
    cdef quad mix, level
    if model.config.learn_metric:
        keep_factor(model, scratch, field)
    for o in range(model.config.n_outputs):
        mix, mixed = (<quad*>model.mix)[o], values(field, model.at.slope + o * model.config.input_stride)
        for i in range(n):
            mixed[i] = quad_sum(mix * slopes[i])
        if store:
            level = quad_of(values(field, model.at.mean_y)[o])
            for i in range(n):
                stored[i] = slopes[i]
                level += slopes[i] * quad_of(values(field, model.at.centre)[i] - values(field, model.at.mean_x)[i])
            stored[n] = level
        slopes += n
        stored += n + 1
    field.unsolved = 0
