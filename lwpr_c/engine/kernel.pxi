# How a field's activation, and its share of a blend, fall with q.
# The share, (1 + q / TAIL) ** -8, never reaches zero, so the nearest fields answer however far the query is.

# Near a centre the share is then about the cube of the Gaussian activation. By trial: a larger value averages
# more fields, which lowers noise and blurs detail.
cdef const double TAIL = 5.5
cdef const double SHARE_POWER = 8  # three squarings in weigh_shares
# Shares below this ** -8, or 1 / 256, of the nearest field's are left out. Each field in a blend costs time,
# and one that leaves it makes a step of that relative size.
cdef const double BLEND_REACH = 2
cdef const double UNDERFLOW_Q = 1400  # where lane_exp(-q / 2) stops falling


cdef inline vec kernel(const Model* model, vec q) noexcept nogil:
    cdef vec inside
    if not model.config.bisquare:
        return lane_exp(splat(-0.5) * q)
    inside = lane_max(splat(1) - splat(0.25) * q, splat(0))
    return inside * inside


cdef inline double activation(const Model* model, double q) noexcept nogil:
    cdef vec result = kernel(model, splat(q))
    return (<double*>&result)[0] if q < UNDERFLOW_Q else 0.0


cdef inline double kernel_decay(const Model* model, double q) noexcept nogil:
    """d log(activation) / dq"""
    return -2 / (4 - q) if model.config.bisquare else -0.5


cdef inline double share_at(double q) noexcept nogil:
    cdef double share = TAIL / (TAIL + q)
    share *= share
    share *= share
    return share * share


cdef inline double blend_limit(double nearest) noexcept nogil:
    """The q beyond which a field's share is negligible."""
    return (TAIL + nearest) * BLEND_REACH - TAIL


cdef inline double weigh_shares(Scratch* scratch, Py_ssize_t n_chosen, double nearest) noexcept nogil:
    """Put the chosen fields' shares, over the nearest one's, in scratch.weights. Return their sum."""
    cdef vec share, total = splat(0)
    cdef Py_ssize_t i
    for i in range(vectors(n_chosen)):
        share = splat(TAIL + nearest) / (splat(TAIL) + (<vec*>scratch.chosen_distances)[i])
        share *= share
        share *= share
        (<vec*>scratch.weights)[i] = share * share
        total += share * share
    return lane_sum(total)
