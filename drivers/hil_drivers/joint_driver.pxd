from hil_drivers.cycle cimport Cycle
from hil_drivers.joints cimport Joints


# What the driver of one joint does on any link. It is the only writer of that joint's readings.
cdef class JointDriver:
    cdef Joints joints
    cdef int joint
    cdef int culprit
    cdef double timeout_s
    cdef int n_bad_reports  # In a row, while the drive should be active.

    cdef void restart(self, double now_s) noexcept nogil  # When its link is opened, and at a reset unless enabled.
    cdef void take_report(self, bint says_active, double status, Cycle* cycle) noexcept nogil
    cdef void check_heard(self, double heard_at_s, Cycle* cycle) noexcept nogil
