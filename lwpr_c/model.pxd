# The learner for native code: `from lwpr_c.model cimport LWPR, Outcome, Support`.
# The three nogil methods never allocate, wait or take the GIL. They are for one thread at a time;
# wrap that thread's life in `with model.lent():` so that Python cannot change the model under it.

from cpython.pythread cimport PyThread_type_lock

from lwpr_c.engine.interface cimport Engine
from lwpr_c.memory cimport Model, Scratch
from lwpr_c.state cimport Support


cdef enum Outcome:
    OK = 0
    NOT_FINITE  # a value is NaN or beyond 1e30; nothing was changed or written
    BUSY  # Python is reading the model; the sample was not learned


cdef class LWPR:
    cdef readonly int n_inputs, n_outputs
    cdef readonly str isa
    cdef readonly object _arena
    cdef object _scratch_memory
    cdef Model _model
    cdef Scratch _native_scratch, _python_scratch
    cdef const Engine* _engine
    cdef PyThread_type_lock _python_lock  # held by the one Python thread that is using the model
    cdef long _lock_holder, _lock_depth  # that thread, and how often it holds the lock
    cdef char _in_use  # set by whoever learns, and by Python readers
    cdef bint _is_lent

    cdef Outcome learn_sample(self, const double* x, const double* y) noexcept nogil
    cdef Outcome predict_sample(self, const double* x, double* y, Support* support) noexcept nogil
    cdef int count_fields(self) noexcept nogil
