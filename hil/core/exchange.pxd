from libc.stdint cimport int64_t


# One thread adds rows and one thread takes them. Neither ever waits for the other.
cdef class Ring:
    cdef double[:, ::1] rows
    cdef readonly int64_t capacity
    cdef int64_t added
    cdef char apart[64]  # Keeps the two counters on different cache lines.
    cdef int64_t taken

    cdef bint add(self, const double* row) noexcept nogil
    cdef const double* peek(self) noexcept nogil
    cdef void drop(self) noexcept nogil
    cdef void drop_all(self) noexcept nogil


# The latest values of one writer, which never waits. It works across processes.
cdef class SeqLock:
    cdef double[::1] memory
    cdef int64_t* version  # Odd during a write.
    cdef readonly int width

    cdef void post(self, const double* values) noexcept nogil
    cdef bint try_read(self, double* values) noexcept nogil
