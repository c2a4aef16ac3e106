# The last so many rows of some values, to be looked up by time.
cdef class History:
    cdef double[::1] times_s
    cdef double[:, ::1] rows
    cdef long count

    cdef void clear(self) noexcept nogil
    cdef double* add(self, double time_s) noexcept nogil
    cdef double time_s(self, long age) noexcept nogil
    cdef bint look_up(self, double time_s, double* row) noexcept nogil
