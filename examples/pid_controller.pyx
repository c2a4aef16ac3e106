"""A controller of your own: PID feedback, with its integral as a signal in the log."""

from hil.core.controller cimport Controller
from hil_drivers.cycle cimport Cycle
from hil_drivers.joints cimport Joints

cdef double INTEGRAL_TIME_S = 0.3


cdef class Pid(Controller):
    cdef Joints joints
    cdef double* integral

    def __init__(self, Joints joints, rig):
        self.joints = joints
        self.integral = joints.claim("torque_integral", "N·m")

    cdef void start(self, Cycle* cycle) noexcept nogil:
        cdef int j
        for j in range(self.joints.count):
            self.integral[j] = 0

    cdef void control(self, Cycle* cycle) noexcept nogil:
        cdef double spring, damper
        cdef int j
        for j in range(self.joints.count):
            spring = self.joints.kp[j] * (self.joints.position_desired[j] - self.joints.position[j])
            damper = self.joints.kd[j] * (self.joints.velocity_desired[j] - self.joints.velocity[j])
            self.integral[j] += spring * cycle.period_s / INTEGRAL_TIME_S
            self.joints.torque_feedback[j] = spring + damper + self.integral[j]
