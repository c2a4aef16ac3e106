# Noticing that the plant has changed, as when an arm picks up a load.
# Each field knows its usual error. When errors stay well above that along a stretch of the path, every field
# goes on trial: it starts afresh if its next few samples contradict it.
# With a trend, the usual error is that of a whole region, and the trend too starts to relearn.
# Levels and surprises are natural logarithms of squared errors, in variances of the outputs.

cdef const double ERROR_MEMORY = 2000  # weight
cdef const double REGION_ERROR_MEMORY = 10000
cdef const double FAMILIAR_REACH = 2  # times q_create
cdef const double SETTLED_WEIGHT = 20  # behind a field's usual error, before it can be surprised
cdef const double ALARM = 0.6  # the mean surprise that means a change, where errors are steady
cdef const double TRIAL_WEIGHT = 30
cdef const double EVIDENCE_WEIGHT = 10  # the memory of the mean surprise by which a field fails
cdef const double FAILING_SURPRISE = 1


cdef inline double error_level(const Model* model, const double* errors, Py_ssize_t table) noexcept nogil:
    return log(min(error_product(model, errors, errors, table) + 1e-12, 1e12))


cdef inline double surprise(double level, double usual) noexcept nogil:
    """Capped, so that a spike counts for little."""
    return min(max(level - usual, -2.0), 4.0)


cdef inline void note_error(
    const Model* model, Field* field, const double* residual, double level, double weight
) noexcept nogil:
    """Track a field's usual error on new data. Later samples count for more, since it improves."""
    cdef double* error = values(field, model.at.error)
    cdef Py_ssize_t o
    field.error_weight = min(field.error_weight + weight, ERROR_MEMORY)
    cdef double share = min(2 * weight / field.error_weight, 1.0)
    field.error_level += share * (level - field.error_level)
    for o in range(model.config.table_outputs):
        error[o] += share * (residual[o] * residual[o] - error[o])


cdef bint sounds_alarm(const Model* model, Table* state, double latest, Pace pace) noexcept nogil:
    """Take in the latest surprise."""
    if pace.novelty < 1 or model.stream.travel < state.calm_from:
        return False
    state.surprise += min(1.5 * pace.travel, 0.03) * (latest - state.surprise)
    state.unrest += min(0.05 * pace.travel, 0.002) * (min(state.surprise * state.surprise, 1.0) - state.unrest)
    # Where errors come and go anyway, it takes more.
    if state.surprise < ALARM + model.config.change_caution * sqrt(state.unrest):
        return False
    state.n_changes += 1
    state.surprise = 0
    state.calm_from = model.stream.travel + 1
    return True


cdef void begin_trials(Model* model, Py_ssize_t table) noexcept nogil:
    cdef Field* field
    cdef Py_ssize_t k
    for k in range(count(model, table)):
        field = field_at(model, table, k)
        field.trial = TRIAL_WEIGHT
        field.evidence = 0


cdef void watch_fields(Model* model, Py_ssize_t table, const Field* nearest, double level, Pace pace) noexcept nogil:
    """Compare the level of the sample's error with the nearest field's usual one."""
    if nearest.error_weight < SETTLED_WEIGHT or nearest.trial > 0:
        return
    if sounds_alarm(model, model.tables + table, surprise(level, nearest.error_level), pace):
        begin_trials(model, table)


cdef struct Symptoms:  # of one sample, gathered from the tables
    double level  # summed over the outputs, since a load moves them all and a joint that sticks only one
    Py_ssize_t n_outputs
    bint is_familiar  # the stream was near here long ago; in a new place errors rise without any change


cdef void note_symptoms(const Model* model, Scratch* scratch, Py_ssize_t table, Symptoms* symptoms) noexcept nogil:
    """After measure_error."""
    cdef const double* precision = model.precision + model.config.input_stride + table
    cdef double long_ago = max(model.stream.weight - REGION_ERROR_MEMORY / 2, model.stream.weight / 2)
    cdef Py_ssize_t c, o
    for o in range(model.config.table_outputs):
        symptoms.level += log(min(scratch.residual[o] * scratch.residual[o] * precision[o] + 1e-12, 1e12))
    symptoms.n_outputs += model.config.table_outputs
    for c in range(choose(scratch, FAMILIAR_REACH * model.config.q_create)):
        symptoms.is_familiar |= field_at(model, table, scratch.chosen[c]).born < long_ago


cdef void watch_region(Model* model, Region* region, Symptoms symptoms, Pace pace) noexcept nogil:
    """Compare the level of the sample's errors with the region's usual one."""
    cdef Py_ssize_t r, table
    cdef double level = symptoms.level / symptoms.n_outputs
    cdef bint is_comparable = region.error_weight > SETTLED_WEIGHT and symptoms.is_familiar
    if is_comparable and sounds_alarm(model, model.tables, surprise(level, region.error_level), pace):
        region.error_weight = 0
        for r in range(count_regions(model)):
            region_at(model, r).is_settled = 0
        for table in range(model.config.n_tables):
            begin_trials(model, table)
    region.error_weight = min(region.error_weight + pace.novelty, REGION_ERROR_MEMORY)
    region.error_level += min(2 * pace.novelty / region.error_weight, 1.0) * (level - region.error_level)


cdef inline void try_field(
    const Model* model, Scratch* scratch, Py_ssize_t table, Field* field, double weight
) noexcept nogil:
    plane_errors(model, scratch, table, field, scratch.residual)
    cdef double latest = surprise(error_level(model, scratch.residual, table), field.error_level)
    field.evidence += weight / EVIDENCE_WEIGHT * (latest - field.evidence)
    field.trial -= weight
