from lwpr_c.memory cimport Model, Scratch
from lwpr_c.state cimport Details, Support


cdef struct Engine:  # the numerics for one instruction set; false means that the input was refused
    bint (*learn)(Model*, Scratch*, const double* x, const double* y) noexcept nogil
    bint (*predict)(const Model*, Scratch*, const double* x, double* y, Support*) noexcept nogil
    bint (*explain)(const Model*, Scratch*, const double* x, Details) noexcept nogil
    void (*reindex)(Model*) noexcept nogil
