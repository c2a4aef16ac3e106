from hil.core.limits cimport Limits
from hil.core.monitor cimport Monitor
from hil_drivers.cycle cimport Cycle
from hil_drivers.joints cimport Joints


cdef struct Watch:
    double low  # The position limits, widened while a joint that was armed outside them comes back.
    double high
    double arming_load  # What the joint carried when it was armed.
    double feedforward  # The learned part of the last command.
    double too_fast_s  # How long each of these has lasted.
    double mismatch_s
    double saturated_s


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


cdef class Guard:
    cdef Joints joints
    cdef Limits[::1] limits
    cdef Monitor monitor
    cdef Watch* watches
    cdef Hold* holds
    cdef double[::1] rig_kp, rig_kd
    cdef bint was_moving  # In the last cycle.
    cdef double handover  # The share of the arming load that is still fed forward.
    cdef double grip  # The share of a held joint's weight that is still carried.
    cdef double learned_share, fade_s, mismatch_share, mismatch_timeout_s, divergence_timeout_s

    cdef int first_inactive(self) noexcept nogil
    cdef bint is_live(self) noexcept nogil
    cdef void start(self) noexcept nogil
    cdef void apply(self, Cycle* cycle, bint lets_go) noexcept nogil
    cdef void check(self, int j, Cycle* cycle) noexcept nogil
    cdef void name_cause(self, Cycle* cycle) noexcept nogil
    cdef void follow_trust(self, Cycle* cycle) noexcept nogil
    cdef double blend(self, int j, Cycle* cycle) noexcept nogil
    cdef double prepare(self, int j, Cycle* cycle) noexcept nogil
    cdef double make_safe(self, int j, Cycle* cycle) noexcept nogil
    cdef void begin_hold(self, int j) noexcept nogil
    cdef double hold(self, int j, Cycle* cycle) noexcept nogil
    cdef bint is_thrashing(self, int j, Cycle* cycle) noexcept nogil
    cdef bint is_pressed_on_stop(self, int j) noexcept nogil
    cdef void check_holds(self, Cycle* cycle) noexcept nogil
