# The global line: one ridge regression on all the samples. line_share.pxi says how far a prediction relies on it.

cdef const double LINE_MEMORY = 1e5  # samples; it forgets as slowly as an old field
# In independent samples, times the part of the outputs' variance that the line leaves. By trial: a larger ridge keeps
# inputs that move together from getting large opposite slopes, and costs more bias.
cdef const double LINE_RIDGE = 60
# The same for the slopes that the fields shrink towards, whose bias would pass into every field.
cdef const double PRIOR_RIDGE = 10
cdef const double LEAST_UNEXPLAINED = 1e-9  # keeps some ridge on a function that is exactly linear
# A solve takes N pivots, each about as costly as learning a sample, and so it is spread over samples.
cdef const Py_ssize_t PIVOTS_PER_SAMPLE = 4


cdef inline double line_value(const Model* model, const Scratch* scratch, Py_ssize_t output) noexcept nogil:
    cdef const vec* slope = <vec*>(model.line_slope + output * model.config.input_stride)
    cdef vec rise = splat(0)
    cdef Py_ssize_t i
    for i in range(vectors(model.config.n_inputs)):
        rise += slope[i] * ((<vec*>scratch.bounded)[i] - (<vec*>model.line_mean_x)[i])
    return model.line_mean_y[output] + lane_sum(rise)


cdef void start_line(Model* model) noexcept nogil:
    cdef Py_ssize_t o, n_outputs = model.config.n_outputs
    cdef size_t row_bytes = model.config.input_stride * sizeof(double)
    model.line[0] = Line(weight=0, independent_weight=0, unexplained=1, unsolved=0, pivots_left=0, solves_prior=0)
    memset(model.line_mean_x, 0, row_bytes)
    memset(model.line_moments, 0, (model.config.n_inputs + n_outputs) * row_bytes)
    memset(model.line_slope, 0, n_outputs * row_bytes)
    memset(model.prior_slope, 0, n_outputs * row_bytes)
    for o in range(n_outputs):
        model.line_mean_y[o] = model.line_squares[o] = 0


cdef double measure_unexplained(const Model* model) noexcept nogil:
    """The part of the outputs' variance that the present slopes leave, as a mean over those that vary."""
    cdef Py_ssize_t i, o, n_varying = 0, n = model.config.n_inputs, stride = model.config.input_stride
    cdef const double* slope
    cdef double explained, total = 0
    for o in range(model.config.n_outputs):
        if not model.line_squares[o] > 0:
            continue
        slope = model.line_slope + o * stride
        explained = 2 * dot(<vec*>slope, <vec*>(model.line_moments + (n + o) * stride), vectors(n))
        for i in range(n):
            explained -= slope[i] * dot(<vec*>slope, <vec*>(model.line_moments + i * stride), vectors(n))
        total += 1 - explained / model.line_squares[o] if explained > 0 else 1
        n_varying += 1
    return max(total / n_varying, LEAST_UNEXPLAINED) if n_varying else 1


cdef void begin_solve(Model* model, bint of_prior) noexcept nogil:
    cdef Line* line = model.line
    cdef Py_ssize_t i, n = model.config.n_inputs, stride = model.config.input_stride
    cdef double inverse, ridge = line.unexplained * (1 + line.weight) / (1 + line.independent_weight)
    cdef double* diagonal
    ridge *= PRIOR_RIDGE if of_prior else LINE_RIDGE
    memcpy(model.line_system, model.line_moments, (n + model.config.n_outputs) * stride * sizeof(double))
    for i in range(n):
        inverse, diagonal = model.inverse_scale[i] or 1, model.line_system + i * stride + i
        diagonal[0] += ridge / (inverse * inverse) + RELATIVE_RIDGE * diagonal[0]
    line.pivots_left, line.solves_prior = n, of_prior


cdef void end_solve(Model* model) noexcept nogil:
    cdef const double* slopes = model.line_system + model.config.n_inputs * model.config.input_stride
    cdef size_t n_bytes = model.config.n_outputs * model.config.input_stride * sizeof(double)
    if model.line.solves_prior:
        memcpy(model.prior_slope, slopes, n_bytes)
        return
    memcpy(model.line_slope, slopes, n_bytes)
    model.line.unexplained = measure_unexplained(model)
    if model.config.uses_candidates:
        begin_solve(model, True)


cdef void eliminate_pivot(Model* model) noexcept nogil:
    """One step of Gauss-Jordan elimination, in place. After the last, the rows of y x' hold the slopes."""
    cdef Py_ssize_t r, n = model.config.n_inputs, stride = model.config.input_stride
    cdef Py_ssize_t j = <Py_ssize_t>model.line.pivots_left - 1
    cdef const double* pivot_row = model.line_system + j * stride
    cdef double* row
    cdef double factor, inverse = 1 / pivot_row[j]
    if not pivot_row[j] > 0:  # Rounding has spoiled it, after inputs of absurd size.
        model.line.pivots_left = 0
        return
    for r in range(j + model.config.n_outputs):  # The rows of the earlier pivots are not needed again.
        row = model.line_system + (r if r < j else n + r - j) * stride
        factor = row[j] * inverse
        accumulate(<vec*>row, 1, -factor, <vec*>pivot_row, vectors(n))
        row[j] = factor
    model.line.pivots_left = j
    if j == 0:
        end_solve(model)


cdef void learn_line(Model* model, Scratch* scratch, Progress progress) noexcept nogil:
    cdef Line* line = model.line
    cdef Py_ssize_t o, _
    cdef double change, square, keep = 1 - progress.novelty / LINE_MEMORY
    line.weight = keep * line.weight + progress.novelty
    line.independent_weight = keep * line.independent_weight + progress.novelty * min(progress.independence, 1.0)
    line.unsolved += progress.novelty
    cdef Weighting weighting = Weighting(weight=progress.novelty, keep=keep, share=progress.novelty / line.weight)
    for o in range(model.config.n_outputs):
        change = scratch.sample[model.config.input_stride + o] - model.line_mean_y[o]
        square = weighting.weight * (1 - weighting.share) * change * change
        model.line_squares[o] = keep * model.line_squares[o] + square
    add_moments(model, scratch, model.line_mean_x, model.line_mean_y, model.line_moments, weighting, False)
    if line.pivots_left == 0 and line.unsolved >= WORTH_SOLVING * line.weight:
        line.unsolved = 0
        begin_solve(model, False)
    for _ in range(PIVOTS_PER_SAMPLE):
        if line.pivots_left > 0:
            eliminate_pivot(model)
