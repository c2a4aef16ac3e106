from hil_drivers.joints cimport Joints


cdef class Stalls:
    cdef Joints joints
    cdef const double[::1] spans, breakaways
    cdef double[::1] positions, desired, torques  # Of each joint, when it last followed,
    cdef double[::1] ages_s  # and how long ago that was.
    cdef unsigned char[::1] is_stalled

    cdef void restart(self, int j) noexcept nogil
    cdef bint update(self, const double* external, const double* threshold, double elapsed_s) noexcept nogil
