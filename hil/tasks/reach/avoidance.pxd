from hil.bodies cimport Follower, Pass, PointJacobian

ctypedef double (*Distance)(
    const void* model, void* data, int first, int second, double farthest, double* ends
) noexcept nogil


# Velocity dampers (Faverjon and Tournassoud 1987): two shapes approach the more slowly the closer they are.
cdef class Avoidance:
    cdef object model, data
    cdef void* native_model
    cdef void* native_data
    cdef Pass mj_kinematics, mj_comPos
    cdef PointJacobian mj_jac
    cdef Distance mj_geomDistance
    cdef Follower[::1] placed  # The driven joints, and those that mimic them.
    cdef double[::1] qpos
    cdef const double[::1] radii_m, least_m
    cdef const double[:, ::1] centres, levers_m
    cdef const int[::1] bodies
    cdef const int[:, ::1] pairs
    cdef double[:, ::1] jacobian
    cdef double[::1] weights, fastest  # By joint.

    # The dampers of this cycle: slopes · velocity ≥ −allowed.
    cdef int n_dampers
    cdef double[:, ::1] slopes
    cdef double[::1] allowed

    cdef void look(self, const double* position, const double* velocity, const double* wanted) noexcept nogil
    cdef void add_damper(self, int pair, double distance_m, const double* ends) noexcept nogil
    cdef double approach(self, int damper, const double* velocity) noexcept nogil
    cdef bint deflect(self, double* velocity) noexcept nogil
    cdef void slow(self, double* velocity) noexcept nogil
