from hil.core.controller cimport Controller
from hil_drivers.joints cimport Joints


cdef class Feedback(Controller):
    cdef Joints joints


cdef inline double velocity_error(Joints joints, int j) noexcept nogil:
    """Held against the present desired velocity, an old estimate would drive the joint ahead of its path."""
    return joints.velocity_desired[j] - joints.velocity_age_s[j] * joints.acceleration_desired[j] - joints.velocity[j]


cdef inline double feedback_torque(Joints joints, int j, double kp, double kd) noexcept nogil:
    return kp * (joints.position_desired[j] - joints.position[j]) + kd * velocity_error(joints, j)
