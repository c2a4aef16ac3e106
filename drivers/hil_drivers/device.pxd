from hil_drivers.cycle cimport Cycle


# These methods run inside the loop: they may not block, allocate or take the GIL, and their work is bounded.
cdef class Device:
    cdef int fd  # Non-blocking, and owned by whoever opened it.
    cdef int culprit  # This device's number in faults.
    cdef double attached_at_s  # Silence counts from here until the first data.

    cdef void reset(self, Cycle* cycle) noexcept nogil  # A fault is cleared. Drives that are enabled stay so.
    cdef void read(self, Cycle* cycle) noexcept nogil
    cdef void write(self, Cycle* cycle) noexcept nogil
