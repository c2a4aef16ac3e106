from hil_drivers.joints cimport Joints


cdef inline void look_ahead(Joints joints, const double* jerk, double lead_s, double* state) noexcept nogil:
    """The desired positions, velocities and accelerations at the time when this cycle's command takes effect."""
    cdef int j, n = joints.count
    for j in range(n):
        state[j] = joints.position_desired[j] + lead_s * joints.velocity_desired[j]
        state[n + j] = joints.velocity_desired[j] + lead_s * joints.acceleration_desired[j]
        state[2 * n + j] = joints.acceleration_desired[j] + lead_s * jerk[j]
