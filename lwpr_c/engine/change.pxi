# Noticing that the plant has changed, as when an arm picks up a load.
# Each field knows its usual error. When errors stay well above that along a stretch of the path, every field
# goes on trial: it starts afresh if its next few samples contradict it.
# Levels and surprises are natural logarithms of squared errors, in variances of the outputs.

cdef const double ERROR_MEMORY = 2000  # weight
cdef const double SETTLED_WEIGHT = 20  # behind a field's usual error, before it can be surprised
cdef const double ALARM = 0.6  # the mean surprise that means a change, where errors are steady
cdef const double TRIAL_WEIGHT = 30
cdef const double EVIDENCE_WEIGHT = 10  # the memory of the mean surprise by which a field fails
cdef const double FAILING_SURPRISE = 1


cdef inline double error_level(const Model* model, const double* errors, Py_ssize_t table) noexcept nogil:
    return log(min(error_product(model, errors, errors, table) + 1e-12, 1e12))


cdef inline double surprise(const Field* field, double level) noexcept nogil:
    """Capped, so that a spike counts for little."""
    return min(max(level - field.error_level, -2.0), 4.0)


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


cdef void watch_for_change(
    Model* model, Py_ssize_t table, const Field* nearest, double level, Pace pace
) noexcept nogil:
    """Compare the level of the sample's error with the nearest field's usual one."""
    cdef Table* state = model.tables + table
    cdef Field* field
    cdef Py_ssize_t k
    if nearest.error_weight < SETTLED_WEIGHT or nearest.trial > 0 or model.stream.travel < state.calm_from:
        return
    state.surprise += min(1.5 * pace.travel, 0.03) * (surprise(nearest, level) - state.surprise)
    state.unrest += min(0.05 * pace.travel, 0.002) * (min(state.surprise * state.surprise, 1.0) - state.unrest)
    # Where errors come and go anyway, it takes more.
    if state.surprise < ALARM + model.config.change_caution * sqrt(state.unrest):
        return
    state.n_changes += 1
    state.surprise = 0
    state.calm_from = model.stream.travel + 1
    for k in range(count(model, table)):
        field = field_at(model, table, k)
        field.trial = TRIAL_WEIGHT
        field.evidence = 0


cdef inline void try_field(
    const Model* model, Scratch* scratch, Py_ssize_t table, Field* field, double weight
) noexcept nogil:
    plane_errors(model, scratch, table, field, scratch.residual)
    cdef double latest = surprise(field, error_level(model, scratch.residual, table))
    field.evidence += weight / EVIDENCE_WEIGHT * (latest - field.evidence)
    field.trial -= weight
