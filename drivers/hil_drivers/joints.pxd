from hil_drivers.signals cimport Signals


# Every array has one element per joint. Hinges are in rad and N·m, slides in m and N.
# What a task writes in the first three groups is undone before the guard or a drive can see it.
cdef class Joints:
    cdef readonly Signals signals
    cdef readonly tuple names
    cdef readonly int count
    cdef tuple slides
    cdef int[::1] culprits
    cdef int n_protected  # The values of those three groups, which lie together from position_measured on.

    # Filled by the drives.
    cdef double* position_measured
    cdef double* sampled_at_s  # When that position was true.
    cdef double* reply_delay  # Whole cycles by which it is older still, since the link keeps replies back.
    cdef double* sample_period_s  # From one position to the next, or 0 where each cycle asks for one.
    cdef double* torque_measured  # Stays 0 where a drive reports none.
    cdef double* status_word
    cdef double* active  # 1 while the drive follows commands.

    # Filled by the estimator, for the time of this cycle.
    cdef double* position
    cdef double* velocity
    cdef double* velocity_age_s  # How long ago that velocity was true.
    cdef double* encoder_sound  # 1 while the position can be controlled on.

    # Filled by the guard. The drives send `enable`, and one of the two after it.
    cdef double* fade  # One value: the trust, slowed down.
    cdef double* torque_desired
    cdef double* enable
    cdef double* torque_applied  # Stays 0 where a drive takes positions.
    cdef double* position_applied  # The measured position, unless a drive that takes positions is active.

    # Filled by the task's controllers.
    cdef double* position_desired
    cdef double* velocity_desired
    cdef double* acceleration_desired
    cdef double* torque_feedback  # All that does not come from a learner.
    cdef double* torque_learned
    cdef double* trust  # One value, 0 to 1: how much of torque_learned the guard may let through.
    cdef double* learned_gain  # 0 to 1, and 1 at first: the same for each joint, on top of the trust.
    cdef double* load_expected  # While arming: the torque that a model expects to keep the joint still.

    # Set by the rig, and then by scripts.
    cdef double* kp
    cdef double* kd

    cdef double* claim(self, str name, str hinge_unit) except NULL
    cdef const double* find(self, str name, str hinge_unit) except NULL
    cdef object units(self, str hinge_unit)
