# Blending the fields' planes. A field's share is its credit times (1 + q / TAIL) ** -8, which never
# reaches zero, so the nearest fields answer however far the query is. The reference blend uses activations.

cdef const double TAIL = 5.5
cdef const double BLEND_REACH = 2  # shares below this ** -8 of the nearest field's are left out
cdef const double TRUSTED_WEIGHT = 10  # a field with this weight is half trusted


cdef inline double blend_limit(const Model* model, double nearest) noexcept nogil:
    """The q beyond which a field's share is negligible."""
    return (TAIL + nearest) * BLEND_REACH - TAIL


cdef inline void weigh_shares(
    const Model* model, Scratch* scratch, Py_ssize_t n_chosen, double nearest
) noexcept nogil:
    cdef vec share
    cdef Py_ssize_t i
    for i in range(vectors(n_chosen)):
        share = splat(TAIL + nearest) / (splat(TAIL) + (<vec*>scratch.chosen_distances)[i])
        share *= share
        share *= share
        (<vec*>scratch.weights)[i] = share * share


cdef inline Py_ssize_t choose_blend(
    const Model* model, Scratch* scratch, Py_ssize_t table, double nearest
) noexcept nogil:
    """After a scan, list the fields to blend, with their shares before credit in scratch.weights."""
    cdef Py_ssize_t i, n_chosen
    if model.config.reference_blend:
        n_chosen = choose(scratch, count(model, table), model.config.q_learn)
        for i in range(vectors(n_chosen)):
            (<vec*>scratch.weights)[i] = kernel(model, (<vec*>scratch.chosen_distances)[i])
    else:
        n_chosen = choose(scratch, count(model, table), blend_limit(model, nearest))
        weigh_shares(model, scratch, n_chosen, nearest)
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
        share = scratch.weights[c] * field.credit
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


cdef void lower_support(
    const Model* model, const Scratch* scratch, Py_ssize_t table, Py_ssize_t n_chosen, double nearest,
    Support* support
) noexcept nogil:
    """A model's support is that of its least supported table."""
    cdef Py_ssize_t c, n_fields = count(model, table)
    cdef double trust = 0, reach, weight, largest = activation(model, nearest)
    for c in range(n_chosen):
        reach = 1 - ramp(sqrt(scratch.chosen_distances[c] / model.config.q_create), 1, 3)
        weight = field_at(model, table, scratch.chosen[c]).weight
        # Fading a field out before it leaves the blend keeps the trust continuous.
        reach *= ramp(scratch.weights[c], 0.01, 0.02)
        trust = max(trust, reach * weight / (weight + TRUSTED_WEIGHT))
    support.trust = min(support.trust, trust)
    if largest <= support.activation:
        support.activation = largest
        support.n_samples = 0
        if n_fields:
            support.n_samples = field_at(
                model, table, position(scratch.distances, n_fields, nearest)
            ).n_samples


cdef bint predict(
    const Model* model, Scratch* scratch, const double* x, double* y, Support* support
) noexcept nogil:
    cdef Py_ssize_t table, o, n_chosen
    cdef double nearest
    if not take(scratch.sample, x, model.config.n_inputs):
        return False
    bound_inputs(model, scratch)
    if support:
        support[0] = Support(INFINITY, 0, 1)
    for table in range(model.config.n_tables):
        scan(model, scratch, table, scratch.sample, scratch.distances)
        nearest = least(scratch.distances, count(model, table))
        n_chosen = choose_blend(model, scratch, table, nearest)
        blend(model, scratch, table, n_chosen, y + table)
        if support:
            lower_support(model, scratch, table, n_chosen, nearest, support)
    for o in range(model.config.n_outputs):
        y[o] = bound_output(model, o, y[o])
    return True
