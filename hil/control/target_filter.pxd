from hil.control.target_stream cimport TargetStream
from hil.core.limits cimport Limits
from hil_drivers.joints cimport Joints


cdef class TargetFilter:
    cdef Joints joints
    cdef Limits[::1] limits
    cdef TargetStream stream
    cdef double* jerk_desired
    cdef double* speed_limit
    cdef double* acceleration_limit
    cdef double* jerk_limit
    cdef double* delay_wanted_s  # 0 leaves it to the stream.
    cdef double* delay_s
    cdef double[::1] goal  # After the first lag.
    cdef double[::1] position, velocity  # Before the last.
    cdef double last_lag_s

    cdef void begin(self) noexcept nogil
    cdef void follow(self, double elapsed_s) noexcept nogil
    cdef bint brake(self, double elapsed_s) noexcept nogil
    cdef void advance(self, int j, double velocity, double lag_s, double elapsed_s) noexcept nogil
