from hil.core.limits cimport Limits
from hil_drivers.cycle cimport Cycle
from hil_drivers.joints cimport Joints


cdef struct Track:
    double position  # The last sample that was believed,
    double sampled_at_s  # and its time. Negative before the first.
    double examined_at_s  # The time of the last sample, believed or not.
    double finest_step  # The encoder's resolution, as far as seen.
    double changed_at_s  # When the reading last differed from the one before,
    double desired_at_change  # the desired position then,
    double least_torque  # and the range of the feedback torque since.
    double most_torque
    double unpushed_at_s  # When that range was last too small to have to move the joint.
    bint stopped_dead
    int n_rejected  # In a row,
    double first_rejected  # and the first of those samples,
    double first_rejected_at_s  # with its time.


cdef class Estimator:
    cdef Joints joints
    cdef Limits[::1] limits
    cdef Track* tracks
    cdef double* samples_missed
    cdef double velocity_lag_s
    cdef double timeout_s
    cdef double breakaway_share
    cdef double sticking_share

    cdef void restart(self, int j) noexcept nogil
    cdef void estimate(self, Cycle* cycle) noexcept nogil
    cdef bint take_sample(self, int j, Cycle* cycle) noexcept nogil
    cdef void reject_sample(self, int j, Cycle* cycle) noexcept nogil
    cdef void watch_for_freeze(self, int j, double step, double interval_s, Cycle* cycle) noexcept nogil
