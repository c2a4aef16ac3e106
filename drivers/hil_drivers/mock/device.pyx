"""The device side of one link or sensor, which the mock steps along with its physics."""


cdef class MockDevice:
    cdef void receive(self, double now_s, double wall_to_world_s) noexcept nogil:
        pass

    cdef void step(self, double now_s) noexcept nogil:
        pass

    cdef void flush(self, double now_s) noexcept nogil:
        pass

    cdef void serve_setup(self, double now_s) noexcept nogil:
        pass
