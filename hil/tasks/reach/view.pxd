from hil.bodies cimport Bodies


# What a model says of the hand's coordinates. The learner has none: this is for the analytic solution and scoring.
cdef class View:
    cdef Bodies bodies
    cdef double hand_m[3]  # In the world, as of the last pose().

    cdef void pose(self, const double* position) noexcept nogil
    cdef void jacobian(self, double* rows) noexcept nogil  # 3 × n_joints: coordinates by joint positions.
    cdef void locate(self, const double* coordinates, double* point_m) noexcept nogil
