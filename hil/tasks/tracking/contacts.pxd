from hil.dynamics.model cimport Model
from hil_drivers.cycle cimport Cycle
from hil_drivers.joints cimport Joints


cdef class Contacts:
    cdef Joints joints
    cdef Model model
    cdef bint stops
    cdef const double[::1] least_thresholds, reports_torque
    cdef double[::1] surplus  # What each drive has lately given beyond its command.
    cdef double[::1] breakaway  # What static friction may add to the threshold.
    cdef double patience_s  # The longest that the guard takes to name a device's fault.
    cdef double exceeded_s  # For how long some joint has been over its threshold.
    cdef int touched  # The joint that was last furthest over it.
    cdef double* external
    cdef double* threshold
    cdef double* contact

    cdef void restart(self) noexcept nogil
    cdef void interrupt(self) noexcept nogil
    cdef void update(self, bint is_sound, double elapsed_s) noexcept nogil
    cdef void latch_fault(self, Cycle* cycle) noexcept nogil
