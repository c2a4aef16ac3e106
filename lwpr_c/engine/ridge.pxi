# Solving a field's ridge regressions, one candidate in each vector lane.
# scratch.system has N + K rows of N vectors (and spare rows): the scaled moments, then their LDL' factors.

# The candidates, on scaled inputs. They step by decades from a nearly free local fit, which suits clean robots,
# to the global line and the local mean (1e12), which suit noisy ones. The values between are by trial.
cdef double[N_CANDIDATES] RIDGES = [1, 0.1, 0.01, 10, 1e12, 2, 30, 1e12]
cdef double[N_CANDIDATES] PRIORS = [1, 1, 1, 1, 1, 0, 0, 0]  # 1 shrinks the slopes to the global line's, 0 to zero
cdef const double RELATIVE_RIDGE = 1e-11  # above rounding, so pivots stay positive when the moments dwarf the ridge


cdef inline void eliminate(
    vec* rows, Py_ssize_t n_rows, Py_ssize_t stride, Py_ssize_t column,
    Py_ssize_t start, Py_ssize_t stop, const vec* factors
) noexcept nogil:
    """rows[r, column] -= rows[r, start:stop] . factors[start:stop], four rows at a time."""
    cdef vec a, b, c, d
    cdef Py_ssize_t _, k
    for _ in range((n_rows + 3) // 4):
        a, b = rows[column], rows[stride + column]
        c, d = rows[2 * stride + column], rows[3 * stride + column]
        for k in range(start, stop):
            a -= rows[k] * factors[k]
            b -= rows[stride + k] * factors[k]
            c -= rows[2 * stride + k] * factors[k]
            d -= rows[3 * stride + k] * factors[k]
        rows[column], rows[stride + column] = a, b
        rows[2 * stride + column], rows[3 * stride + column] = c, d
        rows += 4 * stride


cdef vec* solve_ridges(
    const Model* model, Scratch* scratch, const Field* field, vec ridge, vec prior
) noexcept nogil:
    """Return K rows of N slopes. The factors stay in scratch.system, with inverse pivots on the diagonal."""
    cdef Py_ssize_t i, j, o, n = model.config.n_inputs, n_outputs = model.config.n_outputs
    cdef Py_ssize_t stride = model.config.input_stride
    cdef const double* inverse = model.inverse_scale
    cdef const double* moments = values(field, model.at.moments)
    cdef const double* line = model.line + model.at.slope
    cdef vec* system = <vec*>scratch.system
    cdef vec* slopes = system + n * n
    cdef vec* factors = slopes + (n_outputs + 3) * n
    cdef double scale

    for i in range(n):
        for j in range(i + 1):
            system[i * n + j] = splat(moments[i * stride + j] * inverse[i] * inverse[j])
        system[i * n + i] += ridge + splat(RELATIVE_RIDGE) * system[i * n + i]
        scale = 1 / inverse[i] if inverse[i] > 0 else 0
        for o in range(n_outputs):
            slopes[o * n + i] = (
                splat(moments[(n + o) * stride + i] * inverse[i]) + ridge * prior * splat(line[o * stride + i] * scale)
            )
    for j in range(n):
        for i in range(j):
            factors[i] = system[j * n + i] * system[i * n + i]
        eliminate(system + j * n, n + n_outputs - j, n, j, 0, j, factors)
        system[j * n + j] = splat(1) / lane_max(system[j * n + j], ridge)
    for j in range(n - 1, -1, -1):
        for i in range(j + 1, n):
            factors[i] = system[i * n + j]
        eliminate(slopes, n_outputs, n, j, j + 1, n, factors)
        for o in range(n_outputs):
            slopes[o * n + j] *= system[j * n + j]
    for o in range(n_outputs):
        for j in range(n):
            slopes[o * n + j] *= splat(inverse[j])
    return slopes


cdef void keep_factor(const Model* model, const Scratch* scratch, Field* field) noexcept nogil:
    """Store the first lane's factors, for `solve_gains`."""
    cdef Py_ssize_t i, j, n = model.config.n_inputs
    for i in range(n):
        for j in range(i + 1):
            values(field, model.at.factor)[i * n + j] = scratch.system[(i * n + j) * WIDTH]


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
    cdef const double* slopes = <double*>solve_ridges(model, scratch, field, splat(ridge), splat(0))
    cdef Py_ssize_t i, o, n = model.config.n_inputs
    for o in range(model.config.n_outputs):
        for i in range(n):
            values(field, model.at.slope)[o * model.config.input_stride + i] = slopes[(o * n + i) * WIDTH]
    if model.config.learn_metric:
        keep_factor(model, scratch, field)
    field.unsolved = 0


cdef void solve_candidates(const Model* model, Scratch* scratch, Field* field, bint store) noexcept nogil:
    """Set the field's slopes to the mix of its candidates. `store` also keeps them, to be scored later.

    For each output, the field keeps N slopes and the value at its centre, with the candidates side by side.
    """
    cdef Py_ssize_t group, i, o, n = model.config.n_inputs, n_outputs = model.config.n_outputs
    cdef Py_ssize_t n_groups = vectors(N_CANDIDATES)
    cdef double* mixed = values(field, model.at.slope)
    cdef double* offset = scratch.offset
    cdef const vec* slopes
    cdef vec* stored
    cdef vec ridge, prior, mix, level
    memset(mixed, 0, n_outputs * model.config.input_stride * sizeof(double))
    subtract(<vec*>offset, part(field, model.at.centre), part(field, model.at.mean_x), vectors(n))
    for group in range(n_groups):
        memcpy(&ridge, &RIDGES[group * WIDTH], sizeof(vec))
        memcpy(&prior, &PRIORS[group * WIDTH], sizeof(vec))
        slopes = solve_ridges(model, scratch, field, ridge, prior)
        if group == 0 and model.config.learn_metric:
            keep_factor(model, scratch, field)
        for o in range(n_outputs):
            mix = (<vec*>(model.mix + o * N_CANDIDATES))[group]
            for i in range(n):
                mixed[o * model.config.input_stride + i] += lane_sum(mix * slopes[o * n + i])
        if not store:
            continue
        for o in range(n_outputs):
            stored = part(field, model.at.candidates) + o * (n + 1) * n_groups + group
            level = splat(values(field, model.at.mean_y)[o])
            for i in range(n):
                stored[i * n_groups] = slopes[o * n + i]
                level += slopes[o * n + i] * splat(offset[i])
            stored[n * n_groups] = level
    field.unsolved = 0
