from hil.bodies cimport Bodies, Pass


# States are laid out as Lookahead's.
cdef class RigidBodyDynamics:
    cdef Bodies bodies
    cdef Pass mj_inverse, mj_rnePostConstraint
    cdef double[::1] qacc, qfrc_inverse
    cdef const double[:, ::1] origins, axes, references, velocities, accelerations, motions
    cdef int[::1] links, roots  # The bodies that the joints move, and the root of each one's tree.
    # The rig's joints and then the mimic joints: each one's place in the model, its leader, and its multiplier.
    cdef int[::1] dofs, leaders
    cdef double[::1] multipliers
    cdef unsigned char[:, ::1] carries  # Those joints × link.
    cdef double[::1] friction_speeds
    cdef double[::1] scratch
    cdef readonly int n_parameters

    cdef void torques(self, const double* state, double* torques) noexcept nogil
    cdef void regress(self, const double* state, double* regressor) noexcept nogil
    cdef void regress_link(self, int link, double* regressor) noexcept nogil
