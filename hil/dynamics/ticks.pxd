cdef class Ticks:
    cdef int n_joints
    cdef bint has_velocity, has_acceleration
    # The tick that is being gathered: its sums, with times and positions counted from the first sample's.
    cdef int n_gathered
    cdef double opened_s, first_s, sum_s
    cdef double[::1] first, sums
    # The last three ticks, oldest first: all positions, velocities, accelerations and torques.
    cdef int n_ticks
    cdef double[3] times_s
    cdef double[:, ::1] ticks
    # The middle one, with its derivatives, after add() has returned true.
    cdef double time_s, span_s
    cdef double[::1] values

    cdef void restart(self, double time_s) noexcept nogil
    cdef bint add(
        self, double time_s, const double* position, const double* velocity, const double* acceleration,
        const double* torque
    ) noexcept nogil
    cdef void differentiate(self) noexcept nogil
