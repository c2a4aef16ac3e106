from hil.core.holds cimport Holds
from hil.core.limits cimport Limits
from hil.core.monitor cimport Monitor
from hil.core.root_cause cimport Feedforward
from hil_drivers.cycle cimport Cycle
from hil_drivers.joints cimport Joints


cdef struct Watch:
    double low  # The position limits, widened while a joint that was armed outside them comes back.
    double high
    double arming_load  # What the joint carried when it was armed.
    double too_fast_s  # How long each of these has lasted.
    double mismatch_s
    double trail_low  # The positions that a drive was sent lately, among which its joint may still be.
    double trail_high


cdef class Guard:
    cdef Joints joints
    cdef Limits[::1] limits
    cdef Monitor monitor
    cdef Holds holds
    cdef Watch* watches
    cdef Feedforward* feedforwards
    cdef const double* expecting_contact  # NULL in a task that never does.
    cdef const double* nudge  # Or NULL. Unlike the learned torque it is never withdrawn, and it is no feedback.
    cdef bint was_moving  # In the last cycle.
    cdef double settled_at_s  # When the joints that arming has caught will be at rest.
    cdef double handover  # The share of the arming load that is still fed forward.
    cdef double learned_share, fade_s, mismatch_share, mismatch_timeout_s, divergence_timeout_s

    cdef int first_inactive(self) noexcept nogil
    cdef bint is_catching(self, Cycle* cycle) noexcept nogil
    cdef bint is_live(self) noexcept nogil
    cdef void start(self) noexcept nogil
    cdef void apply(self, Cycle* cycle, bint is_lowering) noexcept nogil
    cdef void command_torque(self, int j, double torque, Cycle* cycle) noexcept nogil
    cdef void command_position(self, int j, double position, Cycle* cycle) noexcept nogil
    cdef void check(self, int j, Cycle* cycle) noexcept nogil
    cdef double following_error(self, int j, Cycle* cycle) noexcept nogil
    cdef void follow_trust(self, Cycle* cycle) noexcept nogil
    cdef double blend(self, int j, Cycle* cycle) noexcept nogil
    cdef double prepare(self, int j, Cycle* cycle) noexcept nogil
    cdef double make_safe(self, int j, Cycle* cycle) noexcept nogil
