# Picking fields from a search by their q.

cdef const Py_ssize_t MASK_BITS = 64  # fields that one integer marks as near
# Enough to tell apart distances that differ by 1e-12 of the limit. Closer ties go by their order in the table.
cdef const Py_ssize_t MAX_BISECTIONS = 40


cdef inline double least(const double* distances, Py_ssize_t n_fields) noexcept nogil:
    cdef vec lowest = splat(FAR)
    cdef Py_ssize_t i
    for i in range(vectors(n_fields)):
        lowest = lane_min(lowest, (<vec*>distances)[i])
    return least_lane(lowest)


cdef inline Py_ssize_t searched_field(const Scratch* scratch, Py_ssize_t i) noexcept nogil:
    return scratch.search.fields[i] if scratch.search.fields else i


cdef inline Py_ssize_t field_with(const Scratch* scratch, double q) noexcept nogil:
    """The first field at this distance."""
    cdef Py_ssize_t i = 0
    while i < scratch.search.n_fields - 1 and scratch.distances[i] != q:
        i += 1
    return searched_field(scratch, i)


cdef inline Py_ssize_t choose(Scratch* scratch, double limit) noexcept nogil:
    """List the fields with q below the limit in scratch.chosen, and return how many."""
    cdef Py_ssize_t group, i, k, n_chosen = 0, n = vectors(scratch.search.n_fields), per_group = vectors(MASK_BITS)
    cdef unsigned long long near
    cdef vec limits = splat(min(limit, FAR))
    for group in range((scratch.search.n_fields + MASK_BITS - 1) // MASK_BITS):
        near = 0
        for i in range(min(per_group, n - group * per_group)):
            near |= <unsigned long long>lanes_below(
                (<vec*>scratch.distances)[group * per_group + i], limits
            ) << (i * WIDTH)
        while near:
            k = MASK_BITS * group + lowest_bit(near)
            scratch.chosen[n_chosen] = searched_field(scratch, k)
            scratch.chosen_distances[n_chosen] = scratch.distances[k]
            n_chosen += 1
            near &= near - 1
    pad_distances(scratch.chosen_distances, n_chosen)
    return n_chosen


cdef Py_ssize_t choose_nearest(Scratch* scratch, double limit, Py_ssize_t most) noexcept nogil:
    """As `choose`, but only the nearest `most`. Bisection finds their limit in bounded time."""
    cdef Py_ssize_t i, _, n_below, n_chosen = choose(scratch, limit)
    cdef double middle, low = 0
    if n_chosen <= most:
        return n_chosen
    for _ in range(MAX_BISECTIONS):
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
