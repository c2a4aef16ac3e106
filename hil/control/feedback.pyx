"""Proportional-derivative feedback on every joint."""

from hil_drivers.cycle cimport Cycle


cdef class Feedback(Controller):
    def __init__(self, Joints joints):
        self.joints = joints

    cdef void control(self, Cycle* cycle) noexcept nogil:
        cdef int j
        for j in range(self.joints.count):
            self.joints.torque_feedback[j] = feedback_torque(self.joints, j, self.joints.kp[j], self.joints.kd[j])
