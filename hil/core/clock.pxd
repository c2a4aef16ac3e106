from libc.stdint cimport int64_t


cdef class Clock:
    cdef readonly int64_t origin_ns  # The monotonic clock's reading at time zero.
    cdef int64_t spin_ns

    cdef int64_t now_ns(self) noexcept nogil
    cdef int64_t wait_until(self, int64_t deadline_ns) noexcept nogil
