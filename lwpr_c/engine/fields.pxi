# The life of a field: creation, ageing, replacement and pruning. Both local models share it.

cdef const double GRACE_SAMPLES = 1000  # before a lack of data counts against a new field
cdef const double REPLACEMENT_MARGIN = 0.7  # a field gives way to one that is worth 1 / this times as much
cdef const double SAMPLES_PER_PARAMETER = 0.7  # independent ones, before a field starts to narrow
cdef const double HALF_CREDIT = 5  # the weight at which a field has half a say
cdef const double ADOPTION = 3  # a field's shape follows the emphasis of about the latest third of its data
cdef const double RESTART_WEIGHT = 10  # what a restarted field's old slopes count for


cdef inline Py_ssize_t metric_bytes(const Model* model) noexcept nogil:
    cdef Py_ssize_t n_rows = model.config.n_inputs if model.config.full_metric else 1
    return n_rows * model.config.input_stride * sizeof(double)


cdef inline bint mixes_candidates(const Model* model) noexcept nogil:
    return not model.config.pls and model.config.ridge == 0


cdef inline double isolation(const Model* model, double spacing) noexcept nogil:
    return spacing / (spacing + 4 * model.config.q_create)


cdef inline double worth(const Model* model, const Field* field) noexcept nogil:
    """0..1: what the table would lose with this field."""
    if model.stream.weight - field.born < GRACE_SAMPLES:
        return isolation(model, field.spacing)
    return isolation(model, field.spacing) * field.weight / (field.weight + 1)


cdef void measure_spacing(Model* model, Scratch* scratch, Py_ssize_t table, Py_ssize_t k) noexcept nogil:
    cdef Field* field = field_at(model, table, k)
    scan(model, scratch, table, values(field, model.at.centre), scratch.spare_distances)
    scratch.spare_distances[k] = FAR
    field.spacing = least(scratch.spare_distances, count(model, table))


cdef Py_ssize_t find_room(Model* model, Scratch* scratch, Py_ssize_t table, double nearest) noexcept nogil:
    """The slot for a new field: a free one, else that of a field worth clearly less, else -1."""
    cdef Table* state = model.tables + table
    cdef Py_ssize_t k, poorest = 0, n_fields = count(model, table)
    if n_fields < model.config.max_fields:
        state.n_fields += 1
        return n_fields
    # Spacings go stale as fields come and go. Measure one in turn, and the victim's before it is too late.
    k = <Py_ssize_t>state.next_to_measure % n_fields
    state.next_to_measure = k + 1
    measure_spacing(model, scratch, table, k)
    cdef double value, lowest = INFINITY, price = REPLACEMENT_MARGIN * isolation(model, nearest)
    for k in range(n_fields):
        value = worth(model, field_at(model, table, k))
        if value < lowest:
            poorest, lowest = k, value
    if lowest >= price:
        return -1
    measure_spacing(model, scratch, table, poorest)
    if worth(model, field_at(model, table, poorest)) >= price:
        return -1
    state.n_replaced += 1
    return poorest


cdef Field* create_field(Model* model, Scratch* scratch, Py_ssize_t table, double nearest) noexcept nogil:
    """Centre a field on the sample. NULL if there is no room."""
    cdef Py_ssize_t parent = field_with(scratch, nearest)
    cdef Py_ssize_t k = find_room(model, scratch, table, nearest)
    if k < 0:
        return NULL
    cdef Field* field = field_at(model, table, k)
    cdef const double* metric = model.first_metric
    cdef const double* root = model.first_root
    cdef double narrowing = 1
    if model.config.own_metrics and parent != k and nearest < 2 * model.config.q_create:
        narrowing = field_at(model, table, parent).narrowing
        metric = values(field_at(model, table, parent), model.at.metric)
        root = values(field_at(model, table, parent), model.at.root)
    memset(field, 0, model.config.record_stride * sizeof(double))
    memcpy(part(field, model.at.centre), scratch.sample, model.config.input_stride * sizeof(double))
    memcpy(part(field, model.at.metric), metric, metric_bytes(model))
    if model.config.learn_metric:
        memcpy(part(field, model.at.root), root, metric_bytes(model))
    field.forgetting = model.config.forgetting_start
    field.narrowing = narrowing
    field.born = model.stream.weight
    field.spacing = nearest
    index_field(model, table, k)
    drop_list(model, scratch, table)
    return field


cdef void prune(Model* model, Scratch* scratch, Py_ssize_t table) noexcept nogil:
    """Of the two most active fields, if both are above w_prune, drop the one with less data."""
    if choose_nearest(scratch, model.config.q_prune, 2) < 2:
        return
    cdef Py_ssize_t k = scratch.chosen[0], other = scratch.chosen[1], last = count(model, table) - 1
    if field_at(model, table, other).weight < field_at(model, table, k).weight:
        k = other
    cdef size_t n_bytes = model.config.record_stride * sizeof(double)
    if k != last:
        memcpy(field_at(model, table, k), field_at(model, table, last), n_bytes)
        index_field(model, table, k)
    drop_list(model, scratch, table)
    model.tables[table].n_fields -= 1
    model.tables[table].n_pruned += 1


cdef inline void narrow(Model* model, Py_ssize_t table, Py_ssize_t k) noexcept nogil:
    """Shrink a field as its data grows, which keeps bias and variance in step. New fields fill the gaps."""
    cdef Field* field = field_at(model, table, k)
    cdef double enough = SAMPLES_PER_PARAMETER * (model.config.n_inputs + 1) * field.narrowing * field.narrowing
    if field.experience < enough or 4 * count(model, table) >= 3 * model.config.max_fields:
        return
    cdef vec* metric = part(field, model.at.metric)
    accumulate(metric, 0, 1.02, metric, metric_bytes(model) // sizeof(vec))
    field.narrowing *= 1.02
    index_field(model, table, k)


cdef inline void adopt_emphasis(Model* model, Py_ssize_t table, Py_ssize_t k, double share) noexcept nogil:
    """Move a field that learns from the shape that it kept while idle towards the common one."""
    cdef Field* field = field_at(model, table, k)
    cdef vec* metric = part(field, model.at.metric)
    accumulate(metric, 1 - share, share * field.narrowing, <vec*>model.first_metric, metric_bytes(model) // sizeof(vec))
    index_field(model, table, k)
    if not mixes_candidates(model):  # Otherwise holding its candidates marks it as in use.
        field.held_at = model.stream.travel


cdef struct Lesson:  # how much one field takes from one sample
    double weight  # its activation times the sample's novelty
    double keep  # the factor on all that it knew
    double share  # the sample's part of the field's new weight


cdef inline Lesson age(Model* model, const Scratch* scratch, Py_ssize_t table, Py_ssize_t c, Pace pace) noexcept nogil:
    """The c-th chosen field forgets in proportion to what it learns, so work elsewhere costs it nothing."""
    cdef Py_ssize_t k = scratch.chosen[c]
    cdef double weight = scratch.weights[c]
    cdef Field* field = field_at(model, table, k)
    cdef double keep = 1 - weight * (1 - field.forgetting)
    if model.config.narrow:
        field.experience += weight * pace.independence
        narrow(model, table, k)
    field.forgetting += weight * (1 - model.config.forgetting_anneal) * (
        model.config.forgetting_end - field.forgetting
    )
    field.weight = keep * field.weight + weight
    if field.evidence > FAILING_SURPRISE:
        # Its level starts afresh, and its slopes stay as a weak first guess.
        keep *= min(1.0, RESTART_WEIGHT / field.weight)
        field.weight = weight
        field.evidence = field.error_weight = field.is_held = 0
        field.held_at = model.stream.travel
    if model.config.learn_emphasis:
        adopt_emphasis(model, table, k, min(ADOPTION * weight / field.weight, 1.0))
    field.n_samples += 1
    if model.config.reference_blend:
        if field.n_samples > 2 * model.config.n_inputs:
            field.credit = 1
    else:
        field.credit = field.weight / (field.weight + HALF_CREDIT)
    return Lesson(weight, keep, weight / field.weight)
