# Noticing that the plant has changed, as when an arm picks up a load.
# When errors on known ground stay well above the usual along a stretch of the path, the trend starts to relearn,
# and every field is put to a test: it starts afresh if its next few samples contradict it.
# A level is the natural logarithm of a squared error, in variances of the outputs. A rise is a level less the usual.

# The usual level. By trial: a short memory takes a change for the new normal before it is noticed, and a long one
# remembers the large errors of a young model.
cdef const double FIELD_ERROR_MEMORY = 2000  # weight
cdef const double REGION_ERROR_MEMORY = 10000  # longer, since a region sees every part of a motion
cdef const double SETTLED_WEIGHT = 20  # behind a usual level, before anything is compared with it
cdef const double RECENCY = 2  # weighs each sample in proportion to its place in the stream, since errors fall
cdef const double LEAST_SQUARED_ERROR = 1e-12  # this and the next keep a level finite
cdef const double LARGEST_SQUARED_ERROR = 1e12
cdef const double LEAST_RISE = -2  # these two keep an exact hit or a spike from moving a mean far
cdef const double LARGEST_RISE = 4

# Detection. By trial: a lower threshold or a faster mean notices smaller loads, and raises more false alarms.
cdef const double CHANGE_THRESHOLD = 0.6  # the mean rise that means a change where errors are steady: 1.8 times
cdef const double RISE_RATE = 1.5  # of that mean, per lag
cdef const double LARGEST_RISE_STEP = 0.03  # per sample, so that scattered samples are averaged too
cdef const double SWING_RATE = 0.05  # of its mean square, per lag: slow, or a change would raise its own threshold
cdef const double LARGEST_SWING_STEP = 0.002
# Half of the largest possible, so that the errors of a young model are not taken for changes of the plant.
cdef const double FIRST_RISE_MEAN_SQUARE = 0.5
cdef const double FAMILIAR_REACH = 2  # times q_create: a sample this near an old field is on known ground

# A field's test. By trial: a shorter or stricter one recovers sooner, and restarts more fields that were right.
cdef const double TEST_WEIGHT = 30  # how long it lasts
cdef const double TREND_TEST_WEIGHT = 300  # over a trend, which goes on moving under the field while it relearns
cdef const double TEST_MEMORY = 10  # the weight over which its rises are averaged
cdef const double FAILING_SCORE = 1  # the mean rise at which the field restarts: 2.7 times the squared error


cdef inline double level_of(double squared_error) noexcept nogil:
    return log(min(squared_error + LEAST_SQUARED_ERROR, LARGEST_SQUARED_ERROR))


cdef inline double error_level(const Model* model, const double* errors, Py_ssize_t table) noexcept nogil:
    return level_of(error_product(model, errors, errors, table))


cdef inline double rise_over(double level, double usual) noexcept nogil:
    return min(max(level - usual, LEAST_RISE), LARGEST_RISE)


cdef inline double recent_share(double* total_weight, double weight, double memory) noexcept nogil:
    """Add a sample's weight to that of a running mean, and return its share of the mean."""
    total_weight[0] = min(total_weight[0] + weight, memory)
    return min(RECENCY * weight / total_weight[0], 1.0)


cdef inline void note_error(
    const Model* model, Field* field, const double* residual, double level, double weight
) noexcept nogil:
    """Track a field's usual error on new data."""
    cdef double* error = values(field, model.at.error)
    cdef Py_ssize_t o
    cdef double share = recent_share(&field.error_weight, weight, FIELD_ERROR_MEMORY)
    field.error_level += share * (level - field.error_level)
    for o in range(model.config.table_outputs):
        error[o] += share * (residual[o] * residual[o] - error[o])


cdef inline void forget_usual_errors(Model* model) noexcept nogil:
    memset(model.usual_errors, 0, max(count_regions(model), 1) * sizeof(UsualErrors))


cdef void start_detector(Model* model) noexcept nogil:
    model.detector[0] = Detector(n_changes=0, rise=0, rise_mean_square=FIRST_RISE_MEAN_SQUARE, detect_from=0)
    model.lifelong_errors.weight = 0
    forget_usual_errors(model)


cdef bint detect_change(Model* model, double latest, Progress progress) noexcept nogil:
    """Take the latest rise into the detector's means, and say whether they now show a change of the plant."""
    cdef Detector* detector = model.detector
    if progress.novelty < 1 or model.stream.path_length < detector.detect_from:
        return False
    detector.rise += min(RISE_RATE * progress.path_length, LARGEST_RISE_STEP) * (latest - detector.rise)
    cdef double swing = min(detector.rise * detector.rise, 1.0)
    cdef double share = min(SWING_RATE * progress.path_length, LARGEST_SWING_STEP)
    detector.rise_mean_square += share * (swing - detector.rise_mean_square)
    # Where errors come and go anyway, it takes more.
    if detector.rise < CHANGE_THRESHOLD + model.config.change_caution * sqrt(detector.rise_mean_square):
        return False
    detector.n_changes += 1
    detector.rise = 0
    detector.detect_from = model.stream.path_length + 1  # a lag, so that one change counts once
    return True


cdef void relearn(Model* model) noexcept nogil:
    cdef Field* field
    cdef Py_ssize_t table, k
    forget_usual_errors(model)
    for k in range(count_regions(model)):
        region_at(model, k).is_settled = 0
    for table in range(model.config.n_tables):
        for k in range(count(model, table)):
            field = field_at(model, table, k)
            field.test_weight = TREND_TEST_WEIGHT if model.config.n_terms else TEST_WEIGHT
            field.test_score = 0


cdef struct SampleErrors:  # of one sample, gathered from the tables
    double level  # summed over the outputs, since a load moves them all and a joint that sticks only one
    Py_ssize_t n_outputs
    bint is_familiar  # the stream was near here long ago; in a new place errors rise without any change


cdef void add_sample_errors(
    const Model* model, Scratch* scratch, Py_ssize_t table, SampleErrors* errors
) noexcept nogil:
    """Add the levels of the errors that measure_error left in scratch.residual."""
    cdef const double* precision = model.precision + model.config.input_stride + table
    cdef double long_ago = max(model.stream.weight - REGION_ERROR_MEMORY / 2, model.stream.weight / 2)
    cdef Py_ssize_t c, o
    for o in range(model.config.table_outputs):
        errors.level += level_of(scratch.residual[o] * scratch.residual[o] * precision[o])
    errors.n_outputs += model.config.table_outputs
    for c in range(choose(scratch, FAMILIAR_REACH * model.config.q_create)):
        errors.is_familiar |= field_at(model, table, scratch.chosen[c]).created_at < long_ago


cdef inline void note_level(UsualErrors* usual, double level, double novelty, double memory) noexcept nogil:
    usual.level += recent_share(&usual.weight, novelty, memory) * (level - usual.level)


cdef void check_errors(Model* model, UsualErrors* usual, SampleErrors errors, Progress progress) noexcept nogil:
    """Compare the level of the sample's errors with the usual one."""
    cdef double level = errors.level / errors.n_outputs
    cdef bint is_comparable = usual.weight > SETTLED_WEIGHT and errors.is_familiar
    if is_comparable and detect_change(model, rise_over(level, usual.level), progress):
        relearn(model)
    note_level(usual, level, progress.novelty, REGION_ERROR_MEMORY)
    note_level(model.lifelong_errors, level, progress.novelty, INFINITY)


cdef inline void test_field(
    const Model* model, Scratch* scratch, Py_ssize_t table, Field* field, double weight
) noexcept nogil:
    plane_errors(model, scratch, table, field, scratch.residual)
    cdef double latest = rise_over(error_level(model, scratch.residual, table), field.error_level)
    field.test_score += weight / TEST_MEMORY * (latest - field.test_score)
    field.test_weight -= weight
