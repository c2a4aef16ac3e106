"""Proportional-derivative feedback on every joint."""

from hil_drivers.cycle cimport Cycle


cdef class Feedback(Controller):
    def __init__(self, Joints joints):
        self.joints = joints

    cdef void control(self, Cycle* cycle) noexcept nogil:
        cdef double desired_then
        cdef int j
        for j in range(self.joints.count):
            # Held against the present desired velocity, an old estimate would drive the joint ahead of its path.
            desired_then = (
                self.joints.velocity_desired[j] - self.joints.velocity_age_s[j] * self.joints.acceleration_desired[j]
            )
            self.joints.torque_feedback[j] = (
                self.joints.kp[j] * (self.joints.position_desired[j] - self.joints.position[j])
                + self.joints.kd[j] * (desired_then - self.joints.velocity[j])
            )
