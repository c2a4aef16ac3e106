# A smooth fit under the fields, which then learn only what it leaves. Each of its terms is the product of two
# factors: the constant 1, then every scaled input, then every input's step. A few wide regions each have their own
# coefficients, so that work in one costs the others nothing. Each is recursive least squares that forgets nothing,
# so its covariance can only shrink. Distances are in region radii.

# A region's share goes with exp(-this * its squared distance). By trial: a sharper border keeps regions from
# disturbing each other, and makes the prediction steeper where they disagree.
cdef const double BORDER_SHARPNESS = 6
cdef const double FAINT_SHARE = 1e-9  # of the nearest region's: a fainter one is left out, which makes no visible step
cdef const double COVARIANCE_RESOLUTION = 1e-10  # relative: well above rounding, and below what ordinary samples leave
# A new centre lies this far beyond the sample that founds it, so that the old region keeps most of its ground.
cdef const double NEW_CENTRE_BEYOND = 0.5
# The distance that founds a region grows to this as they run out, so that one place's fringe leaves some for others.
cdef const double LAST_REGION_DISTANCE = 2


cdef inline Region* region_at(const Model* model, Py_ssize_t r) noexcept nogil:
    return <Region*>(model.regions + r * model.config.region_stride)


cdef inline double* region_centre(const Model* model, Py_ssize_t r) noexcept nogil:
    return <double*>region_at(model, r) + model.at.region_centre


cdef inline vec* coefficients(const Model* model, Py_ssize_t r, Py_ssize_t output) noexcept nogil:
    return <vec*>(<double*>region_at(model, r) + model.at.coefficients + output * model.config.term_stride)


cdef inline vec* covariance_row(const Model* model, Py_ssize_t r, Py_ssize_t term) noexcept nogil:
    return <vec*>(<double*>region_at(model, r) + model.at.covariance + term * model.config.term_stride)


cdef inline Py_ssize_t count_regions(const Model* model) noexcept nogil:
    return <Py_ssize_t>model.n_regions[0]


cdef inline double region_value(
    const Model* model, const Scratch* scratch, Py_ssize_t r, Py_ssize_t output
) noexcept nogil:
    return dot(coefficients(model, r, output), <vec*>scratch.terms, vectors(model.config.n_terms))


cdef inline double squared_region_distance(const Model* model, const Scratch* scratch, Py_ssize_t r) noexcept nogil:
    cdef Py_ssize_t i
    cdef double offset, total = 0
    for i in range(model.config.n_inputs):
        offset = scratch.factors[1 + i] - region_centre(model, r)[i]
        total += model.region_metric[i] * offset * offset
    return total


cdef Py_ssize_t share_regions(const Model* model, Scratch* scratch) noexcept nogil:
    """Fill scratch.region_shares, and return the nearest region."""
    cdef double* shares = scratch.region_shares
    cdef Py_ssize_t r, nearest = 0
    for r in range(count_regions(model)):
        shares[r] = squared_region_distance(model, scratch, r)
        if shares[r] < shares[nearest]:
            nearest = r
    cdef double least = shares[nearest], total = 0
    for r in range(count_regions(model)):
        shares[r] = exp(BORDER_SHARPNESS * (least - shares[r]))
        if shares[r] <= FAINT_SHARE:
            shares[r] = 0
        total += shares[r]
    for r in range(count_regions(model)):
        shares[r] /= total
    return nearest


cdef Py_ssize_t evaluate_terms(const Model* model, Scratch* scratch, const double* x) noexcept nogil:
    """After bound_inputs, find the terms and the regions' shares, and return the nearest region.

    The trend sees an input and its step apart, where the fields see their sum.
    """
    cdef Py_ssize_t i, n = model.config.n_inputs
    cdef double bounded
    scratch.factors[0] = 1
    for i in range(n):
        bounded = x[i] if scratch.bounded[i] == scratch.sample[i] else scratch.bounded[i] - stretch(model, scratch, i)
        scratch.factors[1 + i] = (bounded - model.trend_origin[i]) * model.inverse_scale[i]
        scratch.factors[1 + n + i] = scratch.steps[i]
    for i in range(model.config.n_terms):
        scratch.terms[i] = scratch.factors[model.trend_terms[2 * i]] * scratch.factors[model.trend_terms[2 * i + 1]]
    return share_regions(model, scratch)


cdef inline double trend_value(const Model* model, const Scratch* scratch, Py_ssize_t output) noexcept nogil:
    """The regions' blended value of one output, after evaluate_terms. It is 0 without a trend."""
    cdef Py_ssize_t r
    cdef double total = 0
    for r in range(count_regions(model)):
        if scratch.region_shares[r] > 0:
            total += scratch.region_shares[r] * region_value(model, scratch, r, output)
    return total


cdef Py_ssize_t cover_with_region(Model* model, Scratch* scratch, Py_ssize_t nearest) noexcept nogil:
    """Return the region that learns the sample. Beyond them all, and given room, it is a copy of the nearest."""
    cdef Py_ssize_t i, new = count_regions(model)
    cdef double distance = sqrt(squared_region_distance(model, scratch, nearest))
    if distance <= max(LAST_REGION_DISTANCE * new / model.config.max_regions, 1.0) or new == model.config.max_regions:
        return nearest
    memcpy(region_at(model, new), region_at(model, nearest), model.config.region_stride * sizeof(double))
    region_at(model, new).is_settled = 0  # What was certain in the old place is only a guess here.
    cdef double* centre = region_centre(model, new)
    for i in range(model.config.n_inputs):
        centre[i] += (1 + NEW_CENTRE_BEYOND / distance) * (scratch.factors[1 + i] - centre[i])
    model.n_regions[0] += 1
    return share_regions(model, scratch)


cdef double find_gains(Model* model, Scratch* scratch, Py_ssize_t r) noexcept nogil:
    """With P the region's covariance and t the terms, put P t in scratch.gains and return the leverage t'P t."""
    cdef Py_ssize_t i, n = vectors(model.config.n_terms)
    if not region_at(model, r).is_settled:
        memset(covariance_row(model, r, 0), 0, model.config.n_terms * model.config.term_stride * sizeof(double))
        for i in range(model.config.n_terms):
            (<double*>covariance_row(model, r, i))[i] = model.trend_prior[i]
        region_at(model, r).is_settled = 1
    for i in range(model.config.n_terms):
        scratch.gains[i] = dot(covariance_row(model, r, i), <vec*>scratch.terms, n)
    return dot(<vec*>scratch.gains, <vec*>scratch.terms, n)


cdef inline double least_noise(const Model* model, const Scratch* scratch, Py_ssize_t r) noexcept nogil:
    """A sample taken as more exact than this would leave only rounding of the covariance along its terms."""
    cdef Py_ssize_t i
    cdef double total = 0
    for i in range(model.config.n_terms):
        total += (<double*>covariance_row(model, r, i))[i] * scratch.terms[i] * scratch.terms[i]
    return COVARIANCE_RESOLUTION * total


cdef void start_trend(Model* model, const double* x, const double* y) noexcept nogil:
    """The first region counts from the first sample, so that no offset of an input or an output matters."""
    cdef Py_ssize_t o
    memcpy(model.trend_origin, x, model.config.n_inputs * sizeof(double))
    memset(region_at(model, 0), 0, model.config.region_stride * sizeof(double))
    for o in range(model.config.n_outputs):
        (<double*>coefficients(model, 0, o))[0] = y[o]
    model.n_regions[0] = 1


cdef Py_ssize_t learn_trend(Model* model, Scratch* scratch, const double* x, double weight) noexcept nogil:
    """Learn, and replace the sample's outputs by what the trend then leaves. Return the region that learned."""
    cdef Py_ssize_t i, n = vectors(model.config.n_terms)
    cdef double* outputs = scratch.sample + model.config.input_stride
    cdef const double* lowest = model.lowest + model.config.input_stride
    cdef const double* highest = model.highest + model.config.input_stride
    cdef double widest
    cdef vec* gains = <vec*>scratch.gains
    if count_regions(model) == 0:
        start_trend(model, x, outputs)
    cdef Py_ssize_t r = cover_with_region(model, scratch, evaluate_terms(model, scratch, x))
    cdef double leverage = find_gains(model, scratch, r)
    if not leverage > 0:  # Rounding has spoiled the covariance, after inputs of absurd size.
        region_at(model, r).is_settled = 0
        leverage = find_gains(model, scratch, r)
    cdef double share = 1 / (max(1 / weight, least_noise(model, scratch, r)) + leverage)
    for i in range(model.config.n_outputs):
        accumulate(coefficients(model, r, i), 1, share * (outputs[i] - region_value(model, scratch, r, i)), gains, n)
        # Products of far inputs can be huge, and the global line would never forget such a remainder.
        widest = GLITCH_WIDTHS * max(fabs(highest[i]), fabs(lowest[i]))
        outputs[i] -= min(max(trend_value(model, scratch, i), -widest), widest)
    accumulate(gains, 0, sqrt(share), gains, n)  # The product below is then symmetric to the last bit.
    for i in range(model.config.n_terms):
        accumulate(covariance_row(model, r, i), 1, -scratch.gains[i], gains, n)
    return r
