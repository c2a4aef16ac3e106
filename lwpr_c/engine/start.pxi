# Starting every stage: at the first sample, and again if all that came before was only a rest.

# A model that scales itself takes the sensors' noise at rest for the whole range of its inputs, and fills its table
# with fields of that size. It starts again at the first move, provided that it has learned nothing.
cdef const double FIRST_MOVE = 5  # standard deviations
cdef const double NOISE_LEVEL = -1.6  # of errors that leave 70 % of the variance; those of pure noise have -1.27


cdef void start(Model* model, Scratch* scratch) noexcept nogil:
    """Set every stage as it is before the first sample, which is in scratch.sample."""
    cdef Py_ssize_t table
    start_stream(model, <vec*>scratch.sample)
    start_relevance(model)
    start_mix(model)
    start_detector(model)
    if model.config.has_line:
        start_line(model)
        start_line_shares(model)
    model.n_regions[0] = 0
    for table in range(model.config.n_tables):
        memset(model.tables + table, 0, sizeof(Table))
        drop_list(model, scratch, table)


cdef inline bint ends_first_rest(const Model* model) noexcept nogil:
    cdef const UsualErrors* errors = model.lifelong_errors
    cdef Py_ssize_t i
    cdef double drift, squared_move
    if errors.level < NOISE_LEVEL or 2 * errors.weight <= model.stream.weight:
        return False
    for i in range(model.config.n_inputs):
        drift = model.smoothed[i] - model.mean[i]
        squared_move = (drift * drift + model.jitter[i]) * model.precision[i]
        if model.given_scale[i] == 0 and squared_move > FIRST_MOVE * FIRST_MOVE:
            return True
    return False
