# Picking fields from a survey by their q.


cdef inline double least(const double* distances, Py_ssize_t n_fields) noexcept nogil:
    cdef vec lowest = splat(FAR)
    cdef Py_ssize_t i
    for i in range(vectors(n_fields)):
        lowest = lane_min(lowest, (<vec*>distances)[i])
    return least_lane(lowest)


cdef inline Py_ssize_t surveyed_field(const Scratch* scratch, Py_ssize_t i) noexcept nogil:
    return scratch.surveyed[i] if scratch.surveyed else i


cdef inline Py_ssize_t field_with(const Scratch* scratch, double q) noexcept nogil:
    """The first field at this distance."""
    cdef Py_ssize_t i = 0
    while i < scratch.n_surveyed - 1 and scratch.distances[i] != q:
        i += 1
    return surveyed_field(scratch, i)


cdef inline Py_ssize_t choose(Scratch* scratch, double limit) noexcept nogil:
    """List the fields with q below the limit in scratch.chosen, and return how many."""
    cdef Py_ssize_t group, i, k, n_chosen = 0, n = vectors(scratch.n_surveyed), per_group = vectors(64)
    cdef unsigned long long near
    cdef vec limits = splat(min(limit, FAR))
    for group in range((scratch.n_surveyed + 63) // 64):
        near = 0
        for i in range(min(per_group, n - group * per_group)):
            near |= <unsigned long long>lanes_below(
                (<vec*>scratch.distances)[group * per_group + i], limits
            ) << (i * WIDTH)
        while near:
            k = 64 * group + lowest_bit(near)
            scratch.chosen[n_chosen] = surveyed_field(scratch, k)
            scratch.chosen_distances[n_chosen] = scratch.distances[k]
            n_chosen += 1
            near &= near - 1
    for i in range(WIDTH):
        scratch.chosen_distances[n_chosen + i] = FAR
    return n_chosen


cdef Py_ssize_t choose_nearest(Scratch* scratch, double limit, Py_ssize_t most) noexcept nogil:
    """As `choose`, but only the nearest `most`. Bisection finds their limit in bounded time."""
    cdef Py_ssize_t i, _, n_below, n_chosen = choose(scratch, limit)
    cdef double middle, low = 0
    if n_chosen <= most:
        return n_chosen
    for _ in range(40):
        middle = (low + limit) / 2
        n_below = 0
        for i in range(vectors(n_chosen)):
            n_below += count_bits(lanes_below((<vec*>scratch.chosen_distances)[i], splat(middle)))
        if n_below < most:
            low = middle
        else:
            limit = middle
        if n_below == most:
            break
    return min(choose(scratch, limit), most)
