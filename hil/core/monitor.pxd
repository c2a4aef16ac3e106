from hil.core.estimator cimport Estimator
from hil_drivers.cycle cimport Cycle


# A swing lasts from one reversal of a joint's velocity error to the next. Speeds are shares of the speed limit.
cdef struct Swing:
    double direction  # 1 or -1.
    double began_at_s
    double peak  # Of the velocity error,
    double desired_peak  # and of the desired speed.
    double travel  # How far the velocity error has taken the joint.


cdef struct Motion:
    Swing swing  # The one under way.
    int n_swings  # Finished in a row, each quick enough to be the loop's own doing.
    double peaks[3]  # Of the last of them, newest first,
    double swing_s  # and how long the newest took.
    double large_s  # How long they have been large.
    double error  # The velocity error,
    double lagged[2]  # and the same after one and after two lags, whose difference is a smooth acceleration.
    double feedback[3]  # As a share of the torque limit: as it is, and after the same lags.
    double peak_acceleration  # Away from the desired motion, since that acceleration last fell off.
    double first_opposition  # How hard feedback pushed against it at that time, which was
    double began_at_s
    double feedback_rise  # By how much it has risen since, while the joint only sped away the faster.
    double largest_feedback_rise  # Since the error last changed its sign.


cdef class Monitor:
    cdef Estimator estimator
    cdef Motion* motions

    cdef void reset(self) noexcept nogil
    cdef void observe(self, int j, double velocity_desired, double feedback, Cycle* cycle) noexcept nogil
    cdef void follow_swing(self, int j, double desired, Cycle* cycle) noexcept nogil
    cdef void follow_growth(self, int j, double feedback, Cycle* cycle) noexcept nogil
    cdef double oscillation(self, int j) noexcept nogil
    cdef bint is_unstable(self, int j) noexcept nogil
    cdef double lasting_oscillation(self, int j) noexcept nogil
    cdef double runaway(self, int j) noexcept nogil
    cdef double recent_runaway(self, int j) noexcept nogil
    cdef double frequency_hz(self, int j) noexcept nogil
    cdef bint has_stopped_dead(self, int j) noexcept nogil
