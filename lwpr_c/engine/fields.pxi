# The life of a field: creation, ageing, replacement and pruning. Both local models share it.

# Replacement in a full table. By trial: the more readily fields give way, the sooner new ground is covered,
# and the more of what was learned is thrown away.
cdef const double GRACE_SAMPLES = 1000  # before a lack of data counts against a new field
cdef const double REPLACEMENT_MARGIN = 0.7  # a field gives way if its utility is under this part of the new one's
cdef const double HALF_ISOLATION = 4  # times q_create, or twice the usual spacing: a field this far from all has 1 / 2

# Times q_create. A new field takes the metric of a neighbour this near, since the function is alike there.
cdef const double INHERITANCE_REACH = 2

# Narrowing. By trial: narrowing sooner fits finer detail and more noise, and fills the table faster.
cdef const double SAMPLES_PER_PARAMETER = 0.7  # independent ones, before a field starts to narrow
cdef const double NARROWING_STEP = 1.02  # small, so that the prediction does not jump
cdef const double NARROWING_FILL = 0.75  # of the table; narrowing stops here, to leave room for new ground

# The weight at which a field has half its share of a blend. By trial: less lets a plane that rests on a few samples
# spoil the blend, and more is slow to use it.
cdef const double HALF_BLEND_WEIGHT = 5
# A field's shape follows the relevance over about the latest third of its data. By trial: faster suits the present
# motion, and changes the shape under which its sums were gathered.
cdef const double RELEVANCE_RECENCY = 3
# What a restarted field's old slopes count for. By trial: more steadies its first fits, and keeps the old plant longer.
cdef const double RESTART_WEIGHT = 10


cdef inline Py_ssize_t metric_bytes(const Model* model) noexcept nogil:
    cdef Py_ssize_t n_rows = model.config.n_inputs if model.config.full_metric else 1
    return n_rows * model.config.input_stride * sizeof(double)


cdef inline Py_ssize_t mature_samples(const Model* model) noexcept nogil:
    """The samples after which a projection, or a field of the reference blend, predicts: that library's 2 N."""
    return 2 * model.config.n_inputs


cdef inline double isolation(const Model* model, double spacing) noexcept nogil:
    return spacing / (spacing + HALF_ISOLATION * model.config.q_create)


cdef inline double utility(const Model* model, const Field* field) noexcept nogil:
    """0..1: what the table would lose with this field."""
    if model.stream.weight - field.created_at < GRACE_SAMPLES:
        return isolation(model, field.spacing)
    return isolation(model, field.spacing) * field.weight / (field.weight + 1)


cdef void measure_spacing(Model* model, Scratch* scratch, Py_ssize_t table, Py_ssize_t k) noexcept nogil:
    cdef Field* field = field_at(model, table, k)
    scan(model, scratch, table, values(field, model.at.centre), scratch.spare_distances)
    scratch.spare_distances[k] = FAR
    field.spacing = least(scratch.spare_distances, count(model, table))


cdef Py_ssize_t find_room(Model* model, Scratch* scratch, Py_ssize_t table, double nearest) noexcept nogil:
    """The slot for a new field: a free one, else that of a field of clearly less utility, else -1."""
    cdef Table* state = model.tables + table
    cdef Py_ssize_t k, weakest = 0, n_fields = count(model, table)
    if n_fields < model.config.max_fields:
        state.n_fields += 1
        return n_fields
    # Spacings go stale as fields come and go. Measure one in turn, and that of a field before it is replaced.
    k = <Py_ssize_t>state.next_to_measure % n_fields
    state.next_to_measure = k + 1
    measure_spacing(model, scratch, table, k)
    cdef double value, lowest = INFINITY, threshold = REPLACEMENT_MARGIN * isolation(model, nearest)
    for k in range(n_fields):
        value = utility(model, field_at(model, table, k))
        if value < lowest:
            weakest, lowest = k, value
    if lowest >= threshold:
        return -1
    measure_spacing(model, scratch, table, weakest)
    if utility(model, field_at(model, table, weakest)) >= threshold:
        return -1
    state.n_replaced += 1
    return weakest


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
    if model.config.own_metrics and parent != k and nearest < INHERITANCE_REACH * model.config.q_create:
        narrowing = field_at(model, table, parent).narrowing
        metric = values(field_at(model, table, parent), model.at.metric)
        if model.config.learn_metric:
            root = values(field_at(model, table, parent), model.at.root)
    memset(field, 0, model.config.record_stride * sizeof(double))
    memcpy(part(field, model.at.centre), scratch.sample, model.config.input_stride * sizeof(double))
    memcpy(part(field, model.at.metric), metric, metric_bytes(model))
    if model.config.learn_metric:
        memcpy(part(field, model.at.root), root, metric_bytes(model))
    field.forgetting = model.config.forgetting_start
    field.narrowing = narrowing
    field.created_at = model.stream.weight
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
    if field.independent_weight < enough or count(model, table) >= NARROWING_FILL * model.config.max_fields:
        return
    cdef vec* metric = part(field, model.at.metric)
    accumulate(metric, 0, NARROWING_STEP, metric, metric_bytes(model) // sizeof(vec))
    field.narrowing *= NARROWING_STEP
    index_field(model, table, k)


cdef inline void adopt_relevance(Model* model, Py_ssize_t table, Py_ssize_t k, double share) noexcept nogil:
    """Move a field that learns from the shape that it kept while idle towards the common one."""
    cdef Field* field = field_at(model, table, k)
    cdef vec* metric = part(field, model.at.metric)
    accumulate(metric, 1 - share, share * field.narrowing, <vec*>model.first_metric, metric_bytes(model) // sizeof(vec))
    index_field(model, table, k)
    if not model.config.uses_candidates:  # Otherwise storing its candidates marks it as in use.
        field.refreshed_at = model.stream.path_length


cdef inline Weighting weigh_sample(
    Model* model, const Scratch* scratch, Py_ssize_t table, Py_ssize_t c, Progress progress
) noexcept nogil:
    """The c-th chosen field forgets in proportion to what it learns, so work elsewhere costs it nothing."""
    cdef Py_ssize_t k = scratch.chosen[c]
    cdef double weight = scratch.weights[c]
    cdef Field* field = field_at(model, table, k)
    cdef double keep = 1 - weight * (1 - field.forgetting)
    if model.config.narrow:
        field.independent_weight += weight * progress.independence
        narrow(model, table, k)
    field.forgetting += weight * (1 - model.config.forgetting_anneal) * (
        model.config.forgetting_end - field.forgetting
    )
    field.weight = keep * field.weight + weight
    if field.test_score > FAILING_SCORE:
        # Its level starts afresh, and its slopes stay as a weak first guess.
        keep *= min(1.0, RESTART_WEIGHT / field.weight)
        field.weight = weight
        field.test_score = field.error_weight = field.has_candidates = 0
        field.refreshed_at = model.stream.path_length
    if model.config.learn_relevance:
        adopt_relevance(model, table, k, min(RELEVANCE_RECENCY * weight / field.weight, 1.0))
    field.n_samples += 1
    if model.config.reference_blend:
        if field.n_samples > mature_samples(model):
            field.blend_weight = 1
    else:
        field.blend_weight = field.weight / (field.weight + HALF_BLEND_WEIGHT)
    return Weighting(weight=weight, keep=keep, share=weight / field.weight)
