from libc.stdint cimport int64_t

from hil_drivers.cycle cimport Fault


cdef int64_t count_interrupts() noexcept nogil  # Since the process began.
cdef Fault latest_interrupt() noexcept nogil
