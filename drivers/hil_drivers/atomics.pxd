# The only way to touch a value that the loop shares with another thread or process. ARM processors reorder plain
# loads and stores, so a plain flag can arrive before the data that it announces.
#
# Counters and flags are sequentially consistent, which is more than acquire and release. A script sets a flag and then
# reads the newest cycle, while the loop posts a cycle and then reads the flag, and one of them must see the other.

from libc.stdint cimport int64_t


cdef extern from * nogil:
    """
    #define hil_acquire(place) __atomic_load_n(place, __ATOMIC_SEQ_CST)
    #define hil_release(place, value) __atomic_store_n(place, value, __ATOMIC_SEQ_CST)
    #define hil_swap(place, value) __atomic_exchange_n(place, value, __ATOMIC_SEQ_CST)
    #define hil_increment(place) __atomic_fetch_add(place, 1, __ATOMIC_SEQ_CST)
    #define hil_fence() __atomic_thread_fence(__ATOMIC_ACQ_REL)
    #define hil_load_double(place, value) __atomic_load(place, value, __ATOMIC_RELAXED)
    #define hil_store_double(place, value) __atomic_store(place, value, __ATOMIC_RELAXED)
    """
    int64_t acquire "hil_acquire"(const int64_t* place) noexcept
    void release "hil_release"(int64_t* place, int64_t value) noexcept
    int64_t swap "hil_swap"(int64_t* place, int64_t value) noexcept
    void increment "hil_increment"(int64_t* place) noexcept
    void fence "hil_fence"() noexcept
    void _load_double "hil_load_double"(double* place, double* value) noexcept
    void _store_double "hil_store_double"(double* place, double* value) noexcept


# These two move a number whole, and in no order: a fence gives them one.
cdef inline double load_double(double* place) noexcept nogil:
    cdef double value
    _load_double(place, &value)
    return value


cdef inline void store_double(double* place, double value) noexcept nogil:
    _store_double(place, &value)
