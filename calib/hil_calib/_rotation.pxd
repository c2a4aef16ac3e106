# Writes the proper rotation nearest to `matrix` (Frobenius norm). Both are 9 doubles, row by row, and
# may be the same memory. Returns False, and writes nothing, if an entry is not finite.
# It allocates nothing and its cost is bounded, so the loop may call it.
cdef bint project_to_rotation(const double* matrix, double* rotation) noexcept nogil
