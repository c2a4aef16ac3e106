# Blending the fields' planes, each by its share times its blend weight. The reference blend's shares are activations.

# Trust. By trial: a quicker or wider trust helps a controller sooner, and lets worse predictions through.
cdef const double TRUSTED_WEIGHT = 10  # a field with this weight is half trusted
cdef const double FULL_TRUST_RADII = 1.5  # in distances at which a new field is created
cdef const double NO_TRUST_RADII = 5
# A field with under this ** 8, a sixth, of the nearest one's share lends less trust. A later start fades more steeply.
cdef const double FADE_START = 0.8


cdef inline Py_ssize_t choose_blend(const Model* model, Scratch* scratch, double nearest) noexcept nogil:
    """After a search, list the fields to blend, with their shares before the blend weights in scratch.weights."""
    cdef Py_ssize_t i, n_chosen
    if model.config.reference_blend:
        n_chosen = choose(scratch, model.config.q_learn)
        for i in range(vectors(n_chosen)):
            (<vec*>scratch.weights)[i] = kernel(model, (<vec*>scratch.chosen_distances)[i])
    else:
        n_chosen = choose(scratch, blend_limit(nearest))
        weigh_shares(scratch, n_chosen, nearest)
    return n_chosen


cdef inline void bound_inputs(const Model* model, Scratch* scratch) noexcept nogil:
    """The planes are followed only a little way beyond the range of the data."""
    cdef const vec* lowest = <vec*>model.lowest
    cdef const vec* highest = <vec*>model.highest
    cdef vec margin
    cdef Py_ssize_t i
    for i in range(vectors(model.config.n_inputs)):
        margin = splat(model.config.extrapolation) * (highest[i] - lowest[i])  # NaN for inf * 0: no bound
        (<vec*>scratch.bounded)[i] = lane_min(
            highest[i] + margin, lane_max(lowest[i] - margin, (<vec*>scratch.sample)[i])
        )


cdef inline double bound_output(const Model* model, Py_ssize_t output, double y) noexcept nogil:
    cdef double lowest = model.lowest[model.config.input_stride + output]
    cdef double highest = model.highest[model.config.input_stride + output]
    cdef double margin = model.config.extrapolation * (highest - lowest)
    if y < lowest - margin:
        return lowest - margin
    return highest + margin if y > highest + margin else y


cdef inline double blend_planes(
    const Model* model, Scratch* scratch, Py_ssize_t table, Py_ssize_t n_chosen, double* y,
    Py_ssize_t n_outputs, Py_ssize_t n
) noexcept nogil:
    cdef const vec* x = <vec*>scratch.bounded
    cdef vec* totals = <vec*>scratch.totals
    cdef vec* offset = <vec*>scratch.offset
    cdef const Field* field
    cdef const vec* slope
    cdef vec rise
    cdef double share, total = 0
    cdef Py_ssize_t c, i, o
    for o in range(n_outputs):
        totals[o] = splat(0)
        y[o] = 0
    for c in range(n_chosen):
        field = field_at(model, table, scratch.chosen[c])
        share = scratch.weights[c] * field.blend_weight
        total += share
        for i in range(n):
            offset[i] = splat(share) * (x[i] - part(field, model.at.mean_x)[i])
        for o in range(n_outputs):
            slope = part(field, model.at.slope + o * model.config.input_stride)
            rise = totals[o]
            for i in range(n):
                rise += slope[i] * offset[i]
            totals[o] = rise
            y[o] += share * values(field, model.at.mean_y)[o]
    if total > 0:
        for o in range(n_outputs):
            y[o] = (y[o] + lane_sum(totals[o])) / total
    return total


cdef double blend(
    const Model* model, Scratch* scratch, Py_ssize_t table, Py_ssize_t n_chosen, double* y
) noexcept nogil:
    """Write the chosen fields' mean prediction for the table's outputs, and return their total share."""
    cdef Py_ssize_t n = vectors(model.config.n_inputs)
    if model.config.table_outputs == 1:  # a constant keeps the sums in registers
        return blend_planes(model, scratch, table, n_chosen, y, 1, n)
    return blend_planes(model, scratch, table, n_chosen, y, model.config.table_outputs, n)


cdef inline void plane_errors(
    const Model* model, Scratch* scratch, Py_ssize_t table, const Field* field, double* errors
) noexcept nogil:
    """The sample's outputs less one field's plane. Leaves x - mean_x in scratch.offset."""
    cdef Py_ssize_t o, n = vectors(model.config.n_inputs), stride = model.config.input_stride
    subtract(<vec*>scratch.offset, <vec*>scratch.sample, part(field, model.at.mean_x), n)
    for o in range(model.config.table_outputs):
        errors[o] = scratch.sample[stride + table + o] - values(field, model.at.mean_y)[o] - dot(
            part(field, model.at.slope + o * stride), <vec*>scratch.offset, n
        )


cdef inline double error_product(
    const Model* model, const double* a, const double* b, Py_ssize_t table
) noexcept nogil:
    """The sum over a table's outputs of a * b, each in its output's variance."""
    cdef double total = 0
    cdef Py_ssize_t o
    for o in range(model.config.table_outputs):
        total += a[o] * b[o] * model.precision[model.config.input_stride + table + o]
    return total


cdef void lower_support(
    const Model* model, const Scratch* scratch, Py_ssize_t table, Py_ssize_t n_chosen, double nearest,
    Support* support
) noexcept nogil:
    """A model's support is that of its least supported table."""
    cdef Py_ssize_t c
    cdef const Field* field
    cdef double trust = 0, nearness, radii, largest = activation(model, nearest)
    for c in range(n_chosen):
        field = field_at(model, table, scratch.chosen[c])
        # Narrowing makes a field more exact, and does not shorten the distance at which it is of use.
        radii = sqrt(scratch.chosen_distances[c] / (field.narrowing * model.config.q_create))
        nearness = 1 - ramp(radii, FULL_TRUST_RADII, NO_TRUST_RADII)
        # Fading a field out before it leaves the blend keeps the trust continuous.
        nearness *= ramp((TAIL + nearest) / (TAIL + scratch.chosen_distances[c]), 1 / BLEND_REACH, FADE_START)
        trust = max(trust, nearness * field.weight / (field.weight + TRUSTED_WEIGHT))
    support.trust = min(support.trust, trust)
    if largest <= support.activation:
        support.activation = largest
        support.n_samples = 0
        if scratch.search.n_fields:
            support.n_samples = field_at(model, table, field_with(scratch, nearest)).n_samples


cdef bint predict(
    const Model* model, Scratch* scratch, const double* x, double* y, Support* support
) noexcept nogil:
    cdef Py_ssize_t table, o, n_chosen
    cdef double nearest, coverage
    if not take_inputs(model, scratch, x):
        return False
    bound_inputs(model, scratch)
    if support:
        support[0] = Support(activation=INFINITY, n_samples=0, trust=1)
    for table in range(model.config.n_tables):
        nearest = search_table(model, scratch, table)
        n_chosen = choose_blend(model, scratch, nearest)
        coverage = blend(model, scratch, table, n_chosen, y + table) * share_at(nearest)
        if model.config.has_line:
            for o in range(table, table + model.config.table_outputs):
                y[o] += line_part(model, o, coverage) * (line_value(model, scratch, o) - y[o])
        if support and (scratch.search.support_table < 0 or scratch.search.support_table == table):
            lower_support(model, scratch, table, n_chosen, nearest, support)
    if model.config.n_terms:
        evaluate_terms(model, scratch, x)
    for o in range(model.config.n_outputs):
        y[o] = bound_output(model, o, y[o] + trend_value(model, scratch, o))
    return True
