from hil.core.controller cimport Controller
from hil.core.exchange cimport Ring
from hil.core.limits cimport Limits
from hil_drivers.joints cimport Joints


cdef enum Phase:
    HOLDING, FOLLOWING, BRAKING


cdef class Follower(Controller):
    cdef readonly Ring waypoints  # Duration, then all positions, all velocities and all accelerations.
    cdef Joints joints
    cdef Limits[::1] limits
    cdef double[:, ::1] coefficients
    cdef double* jerk_desired
    cdef double* holding
    cdef double* waypoints_taken
    cdef double time_s, duration_s  # Within the segment.
    cdef Phase phase
    cdef bint has_braked  # Since the last waypoint, so the joints are not where the script planned from.

    cdef void abandon_plan(self) noexcept nogil
    cdef void come_to_rest(self) noexcept nogil
    cdef void begin_next_segment(self) noexcept nogil
    cdef void lengthen_approach(self, const double* waypoint) noexcept nogil
    cdef bint would_swing(self, const double* waypoint) noexcept nogil
    cdef double approach_s(self, int j, double position, double velocity) noexcept nogil
    cdef bint is_at_rest(self) noexcept nogil
    cdef void hold(self) noexcept nogil
    cdef void brake(self) noexcept nogil
    cdef double longest_braking_s(self, int j) noexcept nogil
    cdef void aim(self, int j, double position, double velocity, double acceleration) noexcept nogil
    cdef void evaluate(self, double t) noexcept nogil


cdef double limit_margin(const Limits* limits) noexcept nogil
