from hil_drivers.signals cimport Signals


# Every array has one element per joint. Hinges are in rad and N·m, slides in m and N.
cdef class Joints:
    cdef readonly Signals signals
    cdef readonly tuple names
    cdef readonly int count
    cdef tuple slides
    cdef int[::1] culprits

    # Filled by the drives.
    cdef double* position_measured
    cdef double* sampled_at_s  # When that position was true.
    cdef double* torque_measured  # Stays 0 where a drive reports none.
    cdef double* status_word
    cdef double* active  # 1 while the drive follows commands.

    # Filled by the estimator, for the time of this cycle.
    cdef double* position
    cdef double* velocity

    # Filled by controllers.
    cdef double* position_desired
    cdef double* velocity_desired
    cdef double* acceleration_desired
    cdef double* torque_feedback  # All that does not come from a learner.
    cdef double* torque_learned
    cdef double* trust  # One value, 0 to 1: how much of torque_learned the guard may let through.
    cdef double* kp
    cdef double* kd

    # Filled by the guard, sent by the drives.
    cdef double* enable
    cdef double* torque_applied

    cdef double* claim(self, str name, str hinge_unit) except NULL
