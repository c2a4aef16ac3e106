"""What a task plugs into the loop. Controllers run in order, and pass values through signals."""


cdef class Controller:
    cdef void start(self, Cycle* cycle) noexcept nogil:
        pass

    cdef void control(self, Cycle* cycle) noexcept nogil:
        pass

    cdef void learn(self, Cycle* cycle) noexcept nogil:
        pass


cdef class Observer:
    cdef void observe(self, Cycle* cycle) noexcept nogil:
        pass
