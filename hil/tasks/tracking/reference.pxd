from hil_drivers.joints cimport Joints


cdef class ReferenceVelocity:
    cdef Joints joints
    cdef double[::1] values
    cdef double[::1] bands  # Errors within these are left alone.
    cdef double[::1] last_errors  # The last that lay beyond its band.

    cdef void update(self, const double* velocity_desired, bint is_upset) noexcept nogil
