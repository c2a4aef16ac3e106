from hil.core.limits cimport Limits
from hil_drivers.cycle cimport Cycle
from hil_drivers.joints cimport Joints


cdef struct Watch:
    double low  # The position limits, widened while a joint that was armed outside them comes back.
    double high
    double holding_torque  # What the joint carried when it was armed.
    double mean_torque  # What it has carried lately.
    double caught_at  # Where a joint that would otherwise fall is held.
    bint is_caught
    double too_fast_s  # How long each of these has lasted.
    double mismatch_s
    double saturated_s


cdef class Guard:
    cdef Joints joints
    cdef Limits[::1] limits
    cdef Watch* watches
    cdef double* torque_desired
    cdef double* fade  # The share of the learned torque that is let through.
    cdef double* encoder_sound
    cdef double* letting_go  # Set from Python before the loop ends.
    cdef double handover  # The share of the holding torque that is still fed forward.
    cdef double grip  # The share of a caught joint's weight that is still carried.
    cdef double learned_share, fade_s, mismatch_share, mismatch_timeout_s, divergence_timeout_s

    cdef int first_inactive(self) noexcept nogil
    cdef void start(self) noexcept nogil
    cdef void apply(self, Cycle* cycle) noexcept nogil
    cdef void check(self, int j, Cycle* cycle) noexcept nogil
    cdef double blend(self, int j, Cycle* cycle) noexcept nogil
    cdef double prepare(self, int j) noexcept nogil
    cdef double make_safe(self, int j) noexcept nogil
