cdef class TargetStream:
    cdef int n_joints
    cdef double[:, ::1] recent  # The last four targets that differed, the newest first.
    cdef double[:, ::1] slopes  # Between the last three of them.
    cdef double[::1] velocity  # With which the newest is carried forward.
    cdef double[::1] noise_lags_s  # The lag that each joint's noise calls for.
    cdef long n_received
    cdef double age_s  # Of the newest target that differed.
    cdef double interval_s  # The mean time between such targets.

    cdef void restart(self) noexcept nogil
    cdef void receive(self, const double* target) noexcept nogil
    cdef void measure_noise(self, int j, double gap_s) noexcept nogil
    cdef double position(self, int j) noexcept nogil
    cdef double lag_s(self) noexcept nogil
