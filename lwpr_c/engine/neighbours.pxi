# Sparing a large table most of its scans. A scan lists the fields within reach of the sample, with some slack.
# Later samples look at those alone, for as long as the triangle inequality proves that no other can matter.
# Each caller has its own lists, and they never change a result.

# Of the distance at which a new field is created. By trial: more makes a list last longer, and makes it longer.
cdef const double SLACK = 0.7
# Relative margins for rounding: on the proof, and a larger one on a new list's radius, so that its proof holds.
cdef const double PROOF_MARGIN = 1e-9
cdef const double RADIUS_MARGIN = 1e-6


cdef struct NeighbourList:  # followed, from LANES on, by its anchor, the metric scale then, and its members
    double radius  # every other field has sqrt(q) of at least this at the anchor; 0 for no list
    double n_samples  # of the model, when this caller last saw it
    Py_ssize_t n_members


cdef inline bint is_listed(const Model* model, Py_ssize_t table) noexcept nogil:
    return count(model, table) >= model.config.lists_from and not model.config.full_metric


cdef inline NeighbourList* list_of(
    const Model* model, const Scratch* scratch, Py_ssize_t table
) noexcept nogil:
    return <NeighbourList*>(scratch.lists + table * model.config.list_stride)


cdef inline void drop_list(const Model* model, Scratch* scratch, Py_ssize_t table) noexcept nogil:
    """Make the next search scan the whole table, as it must after fields have come or gone."""
    if model.config.has_lists:
        list_of(model, scratch, table).radius = 0


cdef inline void keep_lists(const Model* model, Scratch* scratch) noexcept nogil:
    """A caller's lists outlive the sample that it is learning, since only their members will learn."""
    cdef Py_ssize_t table
    if model.config.has_lists:
        for table in range(model.config.n_tables):
            list_of(model, scratch, table).n_samples += 1


cdef inline double reach(const Model* model, double nearest) noexcept nogil:
    """The largest sqrt(q) at which a field can learn or predict."""
    return sqrt(max(blend_limit(nearest), model.config.q_learn + nearest))


cdef inline double search_all(const Model* model, Scratch* scratch, Py_ssize_t table) noexcept nogil:
    scan(model, scratch, table, scratch.sample, scratch.distances)
    scratch.search.fields = NULL
    scratch.search.n_fields = count(model, table)
    return least(scratch.distances, scratch.search.n_fields)


cdef double search_members(
    const Model* model, Scratch* scratch, Py_ssize_t table, int* members, Py_ssize_t n_members
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n_members):
        scratch.distances[i] = field_distance(
            model, scratch, field_at(model, table, members[i]), scratch.sample
        )
    pad_distances(scratch.distances, n_members)
    scratch.search.fields = members
    scratch.search.n_fields = n_members
    return least(scratch.distances, n_members)


cdef double search_neighbours(const Model* model, Scratch* scratch, Py_ssize_t table) noexcept nogil:
    cdef Py_ssize_t i, stride = model.config.input_stride
    cdef NeighbourList* listed = list_of(model, scratch, table)
    cdef double* anchor = <double*>listed + LANES
    cdef double* metric_scale = anchor + stride
    cdef int* members = <int*>(metric_scale + stride)
    cdef double nearest, change, drift = 0
    for i in range(model.config.n_inputs):
        change = (scratch.sample[i] - anchor[i]) * model.metric_scale[i]
        drift += change * change * model.metric_bound[table * stride + i]
    cdef double proven = listed.radius * (1 - PROOF_MARGIN) - sqrt(drift)
    if (
        proven > reach(model, 0)
        and listed.n_samples == model.stream.n_samples
        and memcmp(metric_scale, model.metric_scale, stride * sizeof(double)) == 0
    ):
        nearest = search_members(model, scratch, table, members, listed.n_members)
        if proven > reach(model, nearest):
            return nearest

    nearest = search_all(model, scratch, table)
    listed.radius = reach(model, nearest) * (1 + RADIUS_MARGIN) + SLACK * sqrt(model.config.q_create)
    listed.n_samples = model.stream.n_samples
    listed.n_members = choose(scratch, listed.radius * listed.radius)
    memcpy(members, scratch.chosen, listed.n_members * sizeof(int))
    memcpy(anchor, scratch.sample, stride * sizeof(double))
    memcpy(metric_scale, model.metric_scale, stride * sizeof(double))
    # Measured again, so that not even the rounding depends on whether the list was new.
    return search_members(model, scratch, table, members, listed.n_members)


cdef double search_table(const Model* model, Scratch* scratch, Py_ssize_t table) noexcept nogil:
    """Measure the q, at scratch.sample, of every field that can matter there. Return the least."""
    if is_listed(model, table):
        return search_neighbours(model, scratch, table)
    drop_list(model, scratch, table)
    return search_all(model, scratch, table)
