# Learning which inputs the fields should be narrow along. Each input has one emphasis, a factor on every
# field's metric, which descends the gradient of the blend's error on new data. The emphases average 1.
# They suit the place where the stream is, so a field that is out of use keeps the shape that it had.

cdef const double EMPHASIS_TRAVEL = 0.4  # lags between steps
cdef const double EMPHASIS_RATE = 0.04  # of the first steps, in log(emphasis); larger ones chase the first few fields
cdef const double EMPHASIS_STEPS = 100  # after these, the rate falls with the root of their number
cdef const double EMPHASIS_RETURN = 0.1  # towards 1, so that only a steady pull moves it far
cdef const double EMPHASIS_REACH = 4  # times q_create; a field further off is far because of a spike
cdef const double SOLE_SHARE = 1 - 1e-9  # of the blend: all of it, but for rounding
cdef const double IDLE_TRAVEL = 5  # lags; a repeated motion comes back to its fields sooner than this
cdef const double LEAST_EMPHASIS = 0.1
cdef const double MOST_EMPHASIS = 4


cdef void note_emphasis(
    Model* model, Scratch* scratch, Py_ssize_t table, Py_ssize_t n_chosen, double novelty
) noexcept nogil:
    """Add -d log(squared error) / d log(emphasis), up to a factor, from what `measure_error` found."""
    cdef Py_ssize_t c, i
    cdef const double* own
    cdef double gain, squared = error_product(model, scratch.residual, scratch.residual, table)
    for c in range(n_chosen):
        if scratch.chosen_distances[c] > EMPHASIS_REACH * model.config.q_create:
            continue
        # A field alone has no gradient, and steps of a set length would follow the rounding that stands in for it.
        if scratch.weights[c] > SOLE_SHARE:
            continue
        own = scratch.field_errors + c * model.config.table_outputs
        gain = (error_product(model, scratch.residual, own, table) - squared) / (squared + 1e-3)
        gain = min(max(gain, -1e3), 1e3) * novelty * scratch.weights[c] / (TAIL + scratch.chosen_distances[c])
        pull_towards(model, scratch, field_at(model, table, scratch.chosen[c]), scratch.sample)
        for i in range(vectors(model.config.n_inputs)):
            (
                <vec*>model.emphasis_pull
            )[i] += splat(gain) * (<vec*>scratch.offset)[i] * (<vec*>scratch.pulled)[i]


cdef inline double uneven_pull(const Model* model, Py_ssize_t i, double common_pull) noexcept nogil:
    """One input's pull, less the part that would only change the total.

    A common pull to widen is taken evenly from all. Taken in proportion, it would raise whichever emphasis is largest.
    """
    return model.emphasis_pull[i] - common_pull * (model.emphasis[i] if common_pull > 0 else 1.0)


cdef void move_emphasis(Model* model, double common_pull, double total) noexcept nogil:
    cdef double rate = EMPHASIS_RATE / sqrt(1 + model.stream.emphasis_steps / EMPHASIS_STEPS)
    cdef double* emphasis = model.emphasis
    cdef double step, new_total = 0
    cdef Py_ssize_t i
    for i in range(model.config.n_inputs):
        if model.emphasis_pull[i] != 0:
            step = uneven_pull(model, i, common_pull) / sqrt(model.stream.emphasis_squares)
            step = min(max(step, -3.0), 3.0) - EMPHASIS_RETURN * log(emphasis[i])
            emphasis[i] = min(max(emphasis[i] * exp(rate * step), LEAST_EMPHASIS), MOST_EMPHASIS)
            new_total += emphasis[i]
    for i in range(model.config.n_inputs):
        if model.emphasis_pull[i] != 0:
            emphasis[i] *= total / new_total


cdef void keep_idle_shapes(Model* model, double* former) noexcept nogil:
    """Take a step of the emphasis out of the idle fields' metrics. `former`, the emphasis before it, is overwritten."""
    cdef Py_ssize_t i, j, table, k, n = model.config.n_inputs
    cdef Field* field
    cdef double* metric
    for i in range(n):
        former[i] = sqrt(former[i] / model.emphasis[i])
    for table in range(model.config.n_tables):
        for k in range(count(model, table)):
            field = field_at(model, table, k)
            if model.stream.travel - field.held_at < IDLE_TRAVEL:
                continue
            metric = values(field, model.at.metric)
            for i in range(n):
                if model.config.full_metric:
                    for j in range(n):
                        metric[i * model.config.input_stride + j] *= former[i] * former[j]
                else:
                    metric[i] *= former[i] * former[i]
            index_field(model, table, k)


cdef void step_emphasis(Model* model, Scratch* scratch) noexcept nogil:
    """Once enough is noted, take a step of a set length. Inputs that no metric sees take no part."""
    cdef Stream* stream = model.stream
    if stream.travel - stream.emphasised_at < EMPHASIS_TRAVEL:
        return
    stream.emphasised_at = stream.travel
    cdef Py_ssize_t i, n_seen = 0
    cdef double* pull = model.emphasis_pull
    cdef double uneven, total_pull = 0, before = 0, squares = 0
    for i in range(model.config.n_inputs):
        if pull[i] != 0:
            n_seen += 1
            total_pull += pull[i]
            before += model.emphasis[i]
    for i in range(model.config.n_inputs):
        if pull[i] != 0:
            uneven = uneven_pull(model, i, total_pull / before)
            squares += uneven * uneven / n_seen
    # On scattered samples a pull to widen asks only for more averaging of noise, and says nothing of where the
    # function bends: following it would hand the emphasis to an input that does not matter.
    cdef bint is_noise = total_pull < 0 and measure_scatter(model, False) > SCATTERED
    if n_seen > 1 and squares > 1e-100 and not is_noise:
        stream.emphasis_steps += 1
        stream.emphasis_squares += max(1 / stream.emphasis_steps, 0.05) * (squares - stream.emphasis_squares)
        memcpy(scratch.offset, model.emphasis, model.config.n_inputs * sizeof(double))
        move_emphasis(model, total_pull / before, before)
        keep_idle_shapes(model, scratch.offset)
    memset(pull, 0, model.config.n_inputs * sizeof(double))


cdef inline void scale_metrics(Model* model) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(model.config.n_inputs):
        model.metric_scale[i] = model.inverse_scale[i] * sqrt(model.emphasis[i])
