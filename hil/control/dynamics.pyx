"""Learns which command makes which motion, and feeds the command for the desired motion forward."""

from hil.control.learning cimport Learning
from hil.control.smoother cimport Smoother
from hil.core.controller cimport Controller
from hil_drivers.cycle cimport Cycle
from hil_drivers.joints cimport Joints
from lwpr_c.model cimport OK, Support

import numpy as np


cdef class InverseDynamics(Learning):
    """Its target is the command, not the measured torque, so the model covers the actuator too."""

    cdef Joints joints
    cdef Smoother smoother
    cdef double[::1] query
    cdef double* jerk_desired
    cdef double lead_s

    def __init__(self, Joints joints, model, double rate_hz, settings):
        super().__init__(joints.signals, model, 3 * joints.count, joints.count)
        self.joints = joints
        self.lead_s = round(settings.lead_s * rate_hz) / rate_hz
        self.smoother = Smoother(joints, rate_hz, settings.window_s, self.lead_s)
        self.query = np.zeros(3 * joints.count)
        self.jerk_desired = joints.claim("jerk_desired", "rad/s³")

    cdef void start(self, Cycle* cycle) noexcept nogil:
        self.smoother.restart()

    cdef void control(self, Cycle* cycle) noexcept nogil:
        cdef Support support
        cdef int j, n = self.joints.count
        cdef double velocity, acceleration
        for j in range(n):
            velocity, acceleration = self.joints.velocity_desired[j], self.joints.acceleration_desired[j]
            self.query[j] = self.joints.position_desired[j] + self.lead_s * velocity
            self.query[n + j] = velocity + self.lead_s * acceleration
            self.query[2 * n + j] = acceleration + self.lead_s * self.jerk_desired[j]
        if self.model.predict_sample(&self.query[0], self.joints.torque_learned, &support) == OK:
            self.joints.trust[0] = support.trust
        else:
            self.joints.trust[0] = 0

    cdef void learn(self, Cycle* cycle) noexcept nogil:
        cdef bint is_sound = self.smoother.take(self.joints.torque_applied, cycle)
        self.teach(self.smoother.sample, self.smoother.sample + 3 * self.joints.count, is_sound)


cdef class Sampler(Controller):
    """Makes the same samples with no model to teach, so that the log can be fitted afterwards."""

    cdef Joints joints
    cdef Smoother smoother

    def __init__(self, Joints joints, double rate_hz, settings):
        self.joints = joints
        self.smoother = Smoother(joints, rate_hz, settings.window_s, settings.lead_s)

    cdef void start(self, Cycle* cycle) noexcept nogil:
        self.smoother.restart()

    cdef void learn(self, Cycle* cycle) noexcept nogil:
        self.smoother.take(self.joints.torque_applied, cycle)
