from hil_drivers.cycle cimport Cycle


# These methods run inside the loop: they may not block, allocate or take the GIL, and their work is bounded.
cdef class Controller:
    cdef void prepare(self, Cycle* cycle) noexcept nogil  # While arming: it may fill load_expected.
    cdef void start(self, Cycle* cycle) noexcept nogil  # Once, when the joints have been armed.
    cdef void control(self, Cycle* cycle) noexcept nogil  # While running or stopping, before the guard.
    cdef void learn(self, Cycle* cycle) noexcept nogil  # Likewise, after the command has left.


cdef class Observer:
    cdef void observe(self, Cycle* cycle) noexcept nogil  # In every cycle, just before it is recorded.
