from hil.core.limits cimport Limits
from hil.core.monitor cimport Monitor
from hil_drivers.cycle cimport Cycle
from hil_drivers.joints cimport Joints


cdef struct Hold:
    bint is_on
    double position
    double load  # What the joint has carried lately.
    double kp
    double kd
    int n_reversals  # Of its torque, from one limit to the other,
    double limit_sign  # the last limit that it asked for,
    double at_limit_s  # and when.
    bint has_struck  # It has run into something beyond its limits.
    double failing_s  # How long it has been too fast, or pressed beyond its limits.


cdef class Holds:
    cdef Joints joints
    cdef Limits[::1] limits
    cdef Monitor monitor
    cdef Hold* holds
    cdef double[::1] rig_kp, rig_kd
    cdef double support  # 1 until the joints are lowered, and 0 once they are down.

    cdef void start(self) noexcept nogil
    cdef void follow(self, int j, Cycle* cycle) noexcept nogil
    cdef void begin(self, int j, double load) noexcept nogil
    cdef void take_over(self, Cycle* cycle) noexcept nogil
    cdef void give_up(self, int j) noexcept nogil
    cdef void lower(self, Cycle* cycle) noexcept nogil
    cdef bint keeps(self, int j) noexcept nogil
    cdef double torque(self, int j, Cycle* cycle) noexcept nogil
    cdef void check(self, Cycle* cycle) noexcept nogil
    cdef bint is_chattering(self, int j, Cycle* cycle) noexcept nogil
    cdef bint has_left_setpoint(self, int j) noexcept nogil
    cdef bint is_pressed_on_stop(self, int j) noexcept nogil
