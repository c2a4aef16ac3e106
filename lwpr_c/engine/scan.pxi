# Measuring every field's q at a point. The index holds, for each LANES fields and each input,
# their centres and then, if the fields have their own, their metrics.

cdef const double FAR = 1e30  # q of an empty slot; no field's q exceeds half of it


cdef inline Field* field_at(const Model* model, Py_ssize_t table, Py_ssize_t k) noexcept nogil:
    return <Field*>(model.records + (table * model.config.max_fields + k) * model.config.record_stride)


cdef inline Py_ssize_t count(const Model* model, Py_ssize_t table) noexcept nogil:
    return <Py_ssize_t>model.tables[table].n_fields


cdef inline void pad_distances(double* distances, Py_ssize_t n_fields) noexcept nogil:
    """Fill the rest of the last vector, so that its spare lanes are never chosen."""
    cdef Py_ssize_t i
    for i in range(WIDTH):
        distances[n_fields + i] = FAR


cdef inline double* index_entry(const Model* model, Py_ssize_t table, size_t k) noexcept nogil:
    cdef Py_ssize_t block = model.config.n_inputs * LANES * (1 + model.config.own_metrics)
    return model.index + table * model.config.index_stride + k // <size_t>LANES * block + k % <size_t>LANES


cdef inline void index_field(Model* model, Py_ssize_t table, Py_ssize_t k) noexcept nogil:
    if model.config.full_metric:
        return
    cdef const Field* field = field_at(model, table, k)
    cdef double* entry = index_entry(model, table, k)
    cdef Py_ssize_t i
    cdef vec* metric_bound = <vec*>(model.metric_bound + table * model.config.input_stride)
    for i in range(vectors(model.config.n_inputs)):
        metric_bound[i] = lane_max(metric_bound[i], part(field, model.at.metric)[i])
    for i in range(model.config.n_inputs):
        entry[0] = values(field, model.at.centre)[i]
        entry += LANES
        if model.config.own_metrics:
            entry[0] = values(field, model.at.metric)[i]
            entry += LANES


cdef void reindex(Model* model) noexcept nogil:
    cdef Py_ssize_t table, k
    for table in range(model.config.n_tables):
        for k in range(count(model, table)):
            index_field(model, table, k)


cdef inline double field_distance(
    const Model* model, Scratch* scratch, const Field* field, const double* x
) noexcept nogil:
    """One field's q. Leaves dx in scratch.offset and D dx in scratch.metric_offset."""
    cdef Py_ssize_t i, n = vectors(model.config.n_inputs)
    cdef vec* offset = <vec*>scratch.offset
    for i in range(n):
        offset[i] = ((<vec*>x)[i] - part(field, model.at.centre)[i]) * (<vec*>model.metric_scale)[i]
    if model.config.full_metric:
        for i in range(model.config.n_inputs):
            scratch.metric_offset[i] = dot(part(field, model.at.metric + i * model.config.input_stride), offset, n)
    else:
        for i in range(n):
            (<vec*>scratch.metric_offset)[i] = part(field, model.at.metric)[i] * offset[i]
    cdef double q = dot(offset, <vec*>scratch.metric_offset, n)
    return max(q, 0.0) if q < FAR / 2 else FAR / 2


cdef inline void scan_index(
    const Model* model, Py_ssize_t table, const double* x, const double* gain, vec* distances,
    bint own_metrics
) noexcept nogil:
    """Two blocks of the index at a time, so that the sums do not wait for each other."""
    cdef Py_ssize_t per_block = vectors(LANES), step = per_block * (1 + own_metrics)
    cdef Py_ssize_t block = model.config.n_inputs * step, pair, i, j
    cdef const vec* entries = <vec*>index_entry(model, table, 0)
    cdef const vec* entry
    cdef vec[LANES] totals
    cdef vec change
    for pair in range((count(model, table) + 2 * LANES - 1) // (2 * LANES)):
        for j in range(2 * per_block):
            totals[j] = splat(0)
        for i in range(model.config.n_inputs):
            for j in range(2 * per_block):
                entry = entries + j // per_block * block + i * step + j % per_block
                change = splat(x[i]) - entry[0]
                totals[j] += change * change * (
                    splat(gain[i]) * entry[per_block] if own_metrics else splat(gain[i])
                )
        for j in range(2 * per_block):
            distances[2 * per_block * pair + j] = lane_min(totals[j], splat(FAR / 2))
        entries += 2 * block


cdef void scan(
    const Model* model, Scratch* scratch, Py_ssize_t table, const double* x, double* distances
) noexcept nogil:
    """Write every field's q at x."""
    cdef Py_ssize_t i, n_fields = count(model, table)
    cdef vec* gain = <vec*>scratch.offset
    cdef const vec* inverse = <vec*>model.metric_scale
    if model.config.full_metric:
        for i in range(n_fields):
            distances[i] = field_distance(model, scratch, field_at(model, table, i), x)
    elif model.config.own_metrics:
        for i in range(vectors(model.config.n_inputs)):
            gain[i] = inverse[i] * inverse[i]
        scan_index(model, table, x, scratch.offset, <vec*>distances, True)
    else:
        for i in range(vectors(model.config.n_inputs)):
            gain[i] = inverse[i] * inverse[i] * (<vec*>model.first_metric)[i]
        scan_index(model, table, x, scratch.offset, <vec*>distances, False)
    pad_distances(distances, n_fields)
