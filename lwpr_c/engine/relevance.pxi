# Learning which inputs the fields should be narrow along. Each input has one relevance, a factor on every
# field's metric, which descends the gradient of the blend's error on new data. The relevances average 1.
# They suit the place where the stream is, so a field that is out of use keeps the shape that it had.

# The descent. By trial: a faster one finds the inputs that matter sooner, and chases noise and the first few fields.
cdef const double RELEVANCE_INTERVAL = 0.4  # lags between steps
cdef const double RELEVANCE_RATE = 0.04  # of the first steps, in log(relevance)
cdef const double RELEVANCE_STEPS = 100  # after these, the rate falls with the root of their number
cdef const double RELEVANCE_DECAY = 0.1  # towards 1, so that only a steady gradient moves it far
cdef const double GRADIENT_SQUARES_RATE = 0.05  # steps are relative to the size of about the last twenty gradients
# By trial: wider bounds gain where one input alone matters, and fail worse when another starts to.
cdef const double LEAST_RELEVANCE = 0.1
cdef const double MOST_RELEVANCE = 4

# These keep a spike, or rounding, from steering it.
cdef const double RELEVANCE_REACH = 4  # times q_create; a field further off is far because of a spike
cdef const double SOLE_SHARE = 1 - 1e-9  # of the blend: all of it, but for rounding
cdef const double GRADIENT_ERROR_FLOOR = 1e-3  # variances; below it, the log of an error has a steep, noisy gradient
cdef const double LARGEST_FIELD_GAIN = 1e3
cdef const double LARGEST_RELEVANCE_STEP = 3  # times the usual step
cdef const double LEAST_GRADIENT_SQUARES = 1e-100  # steps are divided by their root

cdef const double IDLE_LAGS = 5  # a repeated motion comes back to its fields sooner than this


cdef void note_relevance(
    Model* model, Scratch* scratch, Py_ssize_t table, Py_ssize_t n_chosen, double novelty
) noexcept nogil:
    """Add -d log(squared error) / d log(relevance), up to a factor, from what `measure_error` found."""
    cdef Py_ssize_t c, i
    cdef const double* own
    cdef vec* descent = <vec*>model.relevance_descent
    cdef double gain, squared = error_product(model, scratch.residual, scratch.residual, table)
    for c in range(n_chosen):
        if scratch.chosen_distances[c] > RELEVANCE_REACH * model.config.q_create:
            continue
        # A field alone has no gradient, and steps of a set length would follow the rounding that stands in for it.
        if scratch.weights[c] > SOLE_SHARE:
            continue
        own = scratch.field_errors + c * model.config.table_outputs
        gain = (error_product(model, scratch.residual, own, table) - squared) / (squared + GRADIENT_ERROR_FLOOR)
        gain = min(max(gain, -LARGEST_FIELD_GAIN), LARGEST_FIELD_GAIN)
        gain = gain * novelty * scratch.weights[c] / (TAIL + scratch.chosen_distances[c])
        field_distance(model, scratch, field_at(model, table, scratch.chosen[c]), scratch.sample)
        for i in range(vectors(model.config.n_inputs)):
            descent[i] += splat(gain) * (<vec*>scratch.offset)[i] * (<vec*>scratch.metric_offset)[i]


cdef inline double uneven_descent(const Model* model, Py_ssize_t i, double common_descent) noexcept nogil:
    """One input's descent, less the part that would only change the total."""
    return model.relevance_descent[i] - common_descent * model.relevance[i]


cdef void start_relevance(Model* model) noexcept nogil:
    cdef Py_ssize_t i
    memset(model.relevance_steps, 0, sizeof(RelevanceSteps))
    for i in range(model.config.n_inputs):
        model.relevance[i], model.relevance_descent[i] = 1, 0


cdef void move_relevance(Model* model, double common_descent, double total) noexcept nogil:
    cdef double rate = RELEVANCE_RATE / sqrt(1 + model.relevance_steps.count / RELEVANCE_STEPS)
    cdef double* relevance = model.relevance
    cdef double step, new_total = 0
    cdef Py_ssize_t i
    for i in range(model.config.n_inputs):
        if model.relevance_descent[i] != 0:
            step = uneven_descent(model, i, common_descent) / sqrt(model.relevance_steps.squares)
            step = min(max(step, -LARGEST_RELEVANCE_STEP), LARGEST_RELEVANCE_STEP)
            step -= RELEVANCE_DECAY * log(relevance[i])
            relevance[i] = min(max(relevance[i] * exp(rate * step), LEAST_RELEVANCE), MOST_RELEVANCE)
            new_total += relevance[i]
    for i in range(model.config.n_inputs):
        if model.relevance_descent[i] != 0:
            relevance[i] *= total / new_total


cdef void keep_idle_shapes(Model* model, double* former) noexcept nogil:
    """Take a step of the relevance out of the idle fields' metrics. `former`, its value before, is overwritten."""
    cdef Py_ssize_t i, j, table, k, n = model.config.n_inputs
    cdef Field* field
    cdef double* metric
    for i in range(n):
        former[i] = sqrt(former[i] / model.relevance[i])
    for table in range(model.config.n_tables):
        for k in range(count(model, table)):
            field = field_at(model, table, k)
            if model.stream.path_length - field.refreshed_at < IDLE_LAGS:
                continue
            metric = values(field, model.at.metric)
            for i in range(n):
                if model.config.full_metric:
                    for j in range(n):
                        metric[i * model.config.input_stride + j] *= former[i] * former[j]
                else:
                    metric[i] *= former[i] * former[i]
            index_field(model, table, k)


cdef void step_relevance(Model* model, Scratch* scratch) noexcept nogil:
    """Once enough is noted, take a step of a set length. Inputs that no metric sees take no part."""
    cdef RelevanceSteps* steps = model.relevance_steps
    if model.stream.path_length - steps.taken_at < RELEVANCE_INTERVAL:
        return
    steps.taken_at = model.stream.path_length
    cdef Py_ssize_t i, n_seen = 0
    cdef double* descent = model.relevance_descent
    cdef double uneven, share, total_descent = 0, before = 0, squares = 0
    for i in range(model.config.n_inputs):
        if descent[i] != 0:
            n_seen += 1
            total_descent += descent[i]
            before += model.relevance[i]
    for i in range(model.config.n_inputs):
        if descent[i] != 0:
            uneven = uneven_descent(model, i, total_descent / before)
            squares += uneven * uneven / n_seen
    # On scattered samples a descent towards wider fields only averages more noise, and says nothing of where
    # the function bends: following it would hand the relevance to an input that does not matter.
    cdef bint is_noise = total_descent < 0 and measure_scatter(model, False) > SCATTERED
    if n_seen > 1 and squares > LEAST_GRADIENT_SQUARES and not is_noise:
        steps.count += 1
        share = max(1 / steps.count, GRADIENT_SQUARES_RATE)
        steps.squares += share * (squares - steps.squares)
        memcpy(scratch.offset, model.relevance, model.config.n_inputs * sizeof(double))
        move_relevance(model, total_descent / before, before)
        keep_idle_shapes(model, scratch.offset)
    memset(descent, 0, model.config.n_inputs * sizeof(double))


cdef inline void scale_metrics(Model* model) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(model.config.n_inputs):
        model.metric_scale[i] = model.inverse_scale[i] * sqrt(model.relevance[i])
