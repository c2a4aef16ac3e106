from hil.core.controller cimport Controller
from lwpr_c.model cimport LWPR


# The base of every controller that learns: set_learning() reaches its switch.
cdef class Adaptive(Controller):
    cdef double* learning  # 0 freezes what it has learned.
    cdef double* samples_learned


# One that learns with an LWPR model.
cdef class Learning(Adaptive):
    cdef readonly LWPR model
    cdef double* samples_skipped  # Suspect, not finite, or met while Python was reading the model.
    cdef double* fields

    cdef void teach(self, const double* inputs, const double* outputs, bint is_sound) noexcept nogil
