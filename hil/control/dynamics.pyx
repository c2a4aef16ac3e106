"""Learns which command makes which motion, and feeds the command for the desired motion forward."""

from hil.control.learning cimport Learning
from hil.control.lookahead cimport look_ahead
from hil.control.rigid_body cimport RigidBodyDynamics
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

    def __init__(self, Joints joints, model, double rate_hz, settings):
        super().__init__(joints.signals, model, 3 * joints.count, joints.count)
        self.joints = joints
        self.smoother = Smoother(joints, rate_hz, settings.window_s, settings.lead_s)
        self.query = np.zeros(3 * joints.count)
        self.jerk_desired = joints.claim("jerk_desired", "rad/s³")

    cdef void start(self, Cycle* cycle) noexcept nogil:
        self.smoother.restart()

    cdef void control(self, Cycle* cycle) noexcept nogil:
        cdef Support support
        look_ahead(self.joints, self.jerk_desired, self.smoother.lead_s, &self.query[0])
        if self.model.predict_sample(&self.query[0], self.joints.torque_learned, &support) == OK:
            self.joints.trust[0] = support.trust
        else:
            self.joints.trust[0] = 0

    cdef void learn(self, Cycle* cycle) noexcept nogil:
        cdef bint is_sound = self.smoother.take(self.joints.torque_applied, cycle)
        self.teach(self.smoother.sample, self.smoother.sample + 3 * self.joints.count, is_sound)


cdef class ResidualDynamics(InverseDynamics):
    """Learns only what a nominal rigid-body model leaves out. Where the learner has no data, that model acts alone."""

    cdef RigidBodyDynamics nominal
    cdef double[::1] torques

    def __init__(self, Joints joints, model, rig):
        super().__init__(joints, model, rig.rate_hz, rig.learner)
        self.nominal = RigidBodyDynamics(rig.nominal())
        self.torques = np.zeros(joints.count)

    cdef void control(self, Cycle* cycle) noexcept nogil:
        cdef int j
        InverseDynamics.control(self, cycle)
        self.nominal.torques(&self.query[0], &self.torques[0])
        for j in range(self.joints.count):
            self.joints.torque_learned[j] = self.torques[j] + self.joints.trust[0] * self.joints.torque_learned[j]
        self.joints.trust[0] = 1

    cdef void learn(self, Cycle* cycle) noexcept nogil:
        cdef bint is_sound = self.smoother.take(self.joints.torque_applied, cycle)
        cdef int j, n = self.joints.count
        if is_sound:  # The log's sample becomes the residual too, so that a fit to it serves this controller.
            self.nominal.torques(self.smoother.sample, &self.torques[0])
            for j in range(n):
                self.smoother.sample[3 * n + j] = self.smoother.sample[3 * n + j] - self.torques[j]
        self.teach(self.smoother.sample, self.smoother.sample + 3 * n, is_sound)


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
