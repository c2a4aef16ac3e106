ctypedef void (*Pass)(const void* model, void* data) noexcept nogil
ctypedef void (*PointJacobian)(
    const void* model, const void* data, double* linear, double* angular, const double* point, int body
) noexcept nogil


# A mimic joint: its position is multiplier × the leader's + offset.
cdef struct Follower:
    double multiplier, offset
    int leader  # One of the rig's joints.
    int position_index, velocity_index


cdef void* mujoco_function(str name) except NULL


# A MuJoCo model with its own working memory, callable without the GIL. Joint arrays are in the rig's order.
cdef class Bodies:
    cdef readonly object model, data
    cdef readonly object closed_loop  # Names of the joints that only a simulation can place.
    cdef readonly int n_joints
    cdef void* native_model
    cdef void* native_data
    cdef Pass mj_step, mj_kinematics, mj_comPos
    cdef PointJacobian mj_jac
    cdef int[::1] position_index, velocity_index
    cdef Follower[::1] followers
    cdef double[::1] qpos, qvel, qfrc_applied
    cdef int hand_body
    cdef double[::1] hand_origin, hand_axes, hand_offset
    cdef double[:, ::1] full_jacobian

    cdef void follow(self, double* rates) noexcept nogil
    cdef void place_followers(self) noexcept nogil
    cdef void gather(self, const double* of_dofs, double* of_joints) noexcept nogil
    cdef void place_hand(self, const double* position, double* hand) noexcept nogil
    cdef void read_hand(self, double* hand) noexcept nogil
    cdef void point_jacobian(self, const double* point, int body, double* jacobian) noexcept nogil
