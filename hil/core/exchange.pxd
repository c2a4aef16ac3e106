from libc.stdint cimport int64_t


cdef extern from *:
    """
    #define hil_acquire(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
    #define hil_release(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)
    #define hil_fence() __atomic_thread_fence(__ATOMIC_ACQ_REL)
    """
    int64_t acquire "hil_acquire"(const int64_t* place) noexcept nogil
    void release "hil_release"(int64_t* place, int64_t value) noexcept nogil
    void fence "hil_fence"() noexcept nogil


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
