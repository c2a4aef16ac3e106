# Incremental locally weighted partial least squares for one output, on scaled inputs.
# Each projection has a unit direction u and a loading p: its score is s = u'z, and the next one sees z - s p.

# A new projection's sum of squares, which acts as a ridge. By trial: more steadies its first coefficients,
# and takes more samples to outweigh.
cdef const double FIRST_SQUARES = 0.1
cdef const Py_ssize_t FIRST_PROJECTIONS = 2  # the second shows whether one more than the first still helps


cdef inline Projection* projections(const Model* model, const Field* field) noexcept nogil:
    return <Projection*>values(field, model.at.projections)


cdef inline Py_ssize_t projections_in_use(const Model* model, const Field* field) noexcept nogil:
    """The newest projection predicts only once it has seen 2 N samples."""
    cdef Py_ssize_t n = <Py_ssize_t>field.n_projections
    return n - 1 if n > 1 and projections(model, field)[n - 1].n_samples <= mature_samples(model) else n


cdef void add_projection(const Model* model, Field* field) noexcept nogil:
    """The first sum of squares acts as a small ridge, in proportion to the field's size."""
    cdef Py_ssize_t i, step = model.config.input_stride + 1 if model.config.full_metric else 1
    cdef double trace = 0
    for i in range(model.config.n_inputs):
        trace += values(field, model.at.metric)[i * step]
    projections(model, field)[<Py_ssize_t>field.n_projections].squares = (
        FIRST_SQUARES / max(trace / model.config.n_inputs, 1.0)
    )
    field.n_projections += 1


cdef inline void combine_scores(
    const Model* model, const Field* field, const double* coefficients, Py_ssize_t n_used,
    vec* slope, Py_ssize_t n
) noexcept nogil:
    """The gradient of sum(coefficient * score) with respect to x."""
    cdef Py_ssize_t i, r, stride = model.config.input_stride
    cdef const vec* direction = part(field, model.at.directions + (n_used - 1) * stride)
    for i in range(n):
        slope[i] = splat(coefficients[n_used - 1]) * direction[i]
    for r in range(n_used - 2, -1, -1):
        accumulate(
            slope, 1, coefficients[r] - dot(part(field, model.at.loadings + r * stride), slope, n),
            part(field, model.at.directions + r * stride), n,
        )
    for i in range(n):
        slope[i] *= (<vec*>model.inverse_scale)[i]


cdef struct Deflation:  # what is left of the sample for one field's next projection
    Field* field
    Fit* fit
    Weighting weighting
    vec* z
    double residual


cdef inline Deflation centre_sample(
    Model* model, Scratch* scratch, Py_ssize_t table, Py_ssize_t c, Progress progress, vec* z, Py_ssize_t n
) noexcept nogil:
    """Update the c-th chosen field's means."""
    cdef Field* field = field_at(model, table, scratch.chosen[c])
    cdef Weighting weighting = weigh_sample(model, scratch, table, c, progress)
    cdef double* mean_y = values(field, model.at.mean_y)
    cdef vec* mean_x = part(field, model.at.mean_x)
    cdef double residual = scratch.sample[model.config.input_stride + table] - mean_y[0]
    cdef vec change
    cdef Py_ssize_t i
    mean_y[0] += weighting.share * residual
    for i in range(n):
        change = (<vec*>scratch.sample)[i] - mean_x[i]
        mean_x[i] += splat(weighting.share) * change
        z[i] = splat(1 - weighting.share) * (<vec*>model.inverse_scale)[i] * change
    field.degrees_of_freedom *= weighting.keep
    cdef Deflation rest
    rest.field, rest.fit = field, fit_at(model, scratch, c if model.config.learn_metric else 0)
    rest.weighting, rest.z, rest.residual = weighting, z, (1 - weighting.share) * residual
    return rest


cdef inline void learn_projection(const Model* model, Deflation* rest, Py_ssize_t r, Py_ssize_t n) noexcept nogil:
    """Update one projection, and take its part out of z and the residual. Its direction is left to be normalised."""
    cdef Field* field = rest.field
    cdef Projection* step = projections(model, field) + r
    cdef vec* z = rest.z
    cdef vec* direction = part(field, model.at.directions + r * model.config.input_stride)
    cdef vec* loading = part(field, model.at.loadings + r * model.config.input_stride)
    cdef double w = rest.weighting.weight, keep = rest.weighting.keep
    cdef double before = rest.residual, score = dot(direction, z, n)
    cdef double after = before - step.coefficient * score
    step.squares = keep * step.squares + w * score * score + 1e-100  # never zero, nor subnormal
    cdef double gain = w * score / step.squares
    step.coefficient += gain * after
    step.weight = keep * step.weight + w
    step.n_samples += 1
    step.error_before = keep * step.error_before + w * before * before
    step.error_after = keep * step.error_after + w * after * after
    field.degrees_of_freedom += w * gain * score
    rest.residual = before - step.coefficient * score
    fit_features(rest.fit)[1 + r] = score

    cdef vec turned, left, squares = splat(0), length = splat(keep * step.length)
    cdef Py_ssize_t i
    for i in range(n):
        turned = length * direction[i] + splat(w * before) * z[i]
        direction[i] = turned
        squares += turned * turned
        left = z[i] - splat(score) * loading[i]
        loading[i] += splat(gain) * left
        z[i] = left
    step.length = sqrt(lane_sum(squares))


cdef inline void normalise(const Model* model, Field* field, Py_ssize_t r, Py_ssize_t n) noexcept nogil:
    cdef vec* direction = part(field, model.at.directions + r * model.config.input_stride)
    cdef vec shrink = splat(1 / (projections(model, field)[r].length + 1e-300))
    cdef Py_ssize_t i
    for i in range(n):
        direction[i] *= shrink


cdef inline void finish_field(Model* model, Scratch* scratch, const Deflation* rest, Py_ssize_t n) noexcept nogil:
    """Renew the field's slope, and add a projection if the last one has helped."""
    cdef Field* field = rest.field
    cdef Projection* steps = projections(model, field)
    cdef Py_ssize_t r, n_projections = <Py_ssize_t>field.n_projections
    for r in range(n_projections):
        scratch.totals[r] = steps[r].coefficient
        normalise(model, field, r, n)
    combine_scores(model, field, scratch.totals, projections_in_use(model, field), part(field, model.at.slope), n)

    cdef Fit* fit = rest.fit
    cdef double* features = fit_features(fit)
    cdef double* gains = fit_gains(model, fit)
    if model.config.learn_metric:
        features[0], gains[0] = 1, 1 / field.weight
        for r in range(n_projections):
            gains[1 + r] = features[1 + r] / steps[r].squares
        for r in range(1 + n_projections, fit.n_features):
            features[r] = gains[r] = 0
        fit.weighting = rest.weighting
        fit.n_features = 1 + n_projections
        fit_errors(model, fit)[0] = rest.residual

    cdef const Projection* last = steps + n_projections - 1
    if (
        last.error_after < model.config.add_threshold * last.error_before
        and n_projections < model.config.max_projections
        and last.n_samples > mature_samples(model)
    ):
        add_projection(model, field)


cdef inline void prefetch_field(const Model* model, const Field* field) noexcept nogil:
    """Many tables together outgrow the cache. Fetch what a field with its first projections will touch."""
    cdef Py_ssize_t i
    for i in range(model.at.error // LANES):
        prefetch(values(field, i * LANES))
    for i in range(FIRST_PROJECTIONS * model.config.input_stride // LANES):
        prefetch(values(field, model.at.directions + i * LANES))
        prefetch(values(field, model.at.loadings + i * LANES))
    prefetch(projections(model, field))
    prefetch(projections(model, field) + 1)


cdef inline void learn_in_groups(
    Model* model, Scratch* scratch, Py_ssize_t table, Py_ssize_t n_chosen, Progress progress, Py_ssize_t n
) noexcept nogil:
    """Within a field each step waits for the last. Taking a step for several fields lets the processor overlap them."""
    cdef Deflation[GROUP_SIZE] group
    cdef Py_ssize_t j, r, size, most, first = 0
    while first < n_chosen:
        size, most = min(<Py_ssize_t>GROUP_SIZE, n_chosen - first), 0
        for j in range(size):
            group[j] = centre_sample(model, scratch, table, first + j, progress, <vec*>scratch.deflated + j * n, n)
            most = max(most, <Py_ssize_t>group[j].field.n_projections)
        for r in range(most):
            for j in range(size):
                if r < group[j].field.n_projections:
                    learn_projection(model, group + j, r, n)
        first += size
        for j in range(size):
            if n > 1 and first + j < n_chosen:
                prefetch_field(model, field_at(model, table, scratch.chosen[first + j]))
            finish_field(model, scratch, group + j, n)


cdef void learn_pls(
    Model* model, Scratch* scratch, Py_ssize_t table, Py_ssize_t n_chosen, Progress progress
) noexcept nogil:
    cdef Py_ssize_t n = vectors(model.config.n_inputs)
    # A constant length unrolls the loops. These are those of small problems, and of arms of six to eight joints.
    if n == 1:
        learn_in_groups(model, scratch, table, n_chosen, progress, 1)
    elif n == 2:
        learn_in_groups(model, scratch, table, n_chosen, progress, 2)
    elif n == 3:
        learn_in_groups(model, scratch, table, n_chosen, progress, 3)
    elif n == 5:
        learn_in_groups(model, scratch, table, n_chosen, progress, 5)
    elif n == 6:
        learn_in_groups(model, scratch, table, n_chosen, progress, 6)
    else:
        learn_in_groups(model, scratch, table, n_chosen, progress, n)


cdef double projection_variance(
    const Model* model, Scratch* scratch, const Field* field, double w, double decay
) noexcept nogil:
    """The reference library's variance of a field with activation w: noise * (1 + w sum(s^2 / squares)).

    Needs the row Q_GRADIENT, and leaves its gradient in the row VARIANCE_GRADIENT.
    """
    cdef Py_ssize_t i, r, n = vectors(model.config.n_inputs), n_used = projections_in_use(model, field)
    cdef const Projection* steps = projections(model, field)
    cdef double noise = steps[n_used - 1].error_after / (steps[n_used - 1].weight - field.degrees_of_freedom)
    cdef vec* z = <vec*>scratch.offset
    cdef vec* gradient = <vec*>gradient_row(model, scratch, VARIANCE_GRADIENT)
    cdef double score, leverage = 0
    for i in range(n):
        z[i] = ((<vec*>scratch.sample)[i] - part(field, model.at.mean_x)[i]) * (<vec*>model.inverse_scale)[i]
    for r in range(n_used):
        score = dot(part(field, model.at.directions + r * model.config.input_stride), z, n)
        accumulate(z, 1, -score, part(field, model.at.loadings + r * model.config.input_stride), n)
        scratch.totals[r] = 2 * score / steps[r].squares
        leverage += score * score / steps[r].squares
    combine_scores(model, field, scratch.totals, n_used, gradient, n)
    accumulate(
        gradient, noise * w, noise * w * decay * leverage, <vec*>gradient_row(model, scratch, Q_GRADIENT), n
    )
    return noise * (1 + w * leverage)
