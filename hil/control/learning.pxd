from hil.core.controller cimport Controller
from lwpr_c.model cimport LWPR


# The base of every controller that has a model: it keeps the switch and the counters in one place.
cdef class Learning(Controller):
    cdef readonly LWPR model
    cdef double* learning  # 0 freezes the model.
    cdef double* samples_learned
    cdef double* samples_skipped  # Suspect, not finite, or met while Python was reading the model.
    cdef double* fields

    cdef void teach(self, const double* inputs, const double* outputs, bint is_sound) noexcept nogil
