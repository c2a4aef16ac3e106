"""Learns which command makes which motion, and feeds the command for the desired motion forward."""

from hil.control.learning cimport Learning
from hil.tasks.tracking.lookahead cimport STATE_PARTS, Lookahead
from hil.tasks.tracking.rigid_body cimport RigidBodyDynamics
from hil.tasks.tracking.smoother cimport Smoother
from hil_drivers.cycle cimport Cycle
from hil_drivers.joints cimport Joints
from lwpr_c.model cimport OK, Support

import numpy as np

# The model's own trust never reaches 1, and dips to about this beside each new field. What is held back is an error.
cdef double FULL_TRUST = 0.55


cdef class InverseDynamics(Learning):
    """Its target is the command, not the measured torque, so the model covers the actuator too."""

    cdef Joints joints
    cdef Lookahead lookahead
    cdef Smoother smoother

    def __init__(self, Lookahead lookahead, Smoother smoother, model):
        self.joints, self.lookahead, self.smoother = lookahead.joints, lookahead, smoother
        super().__init__(self.joints.signals, model, STATE_PARTS * self.joints.count, self.joints.count)

    cdef void prepare(self, Cycle* cycle) noexcept nogil:
        self.control(cycle)

    cdef void control(self, Cycle* cycle) noexcept nogil:
        cdef Support support
        if self.model.predict_sample(&self.lookahead.state[0], self.joints.torque_learned, &support) == OK:
            self.joints.trust[0] = min(support.trust / FULL_TRUST, 1.0)
        else:
            self.joints.trust[0] = 0

    cdef void learn(self, Cycle* cycle) noexcept nogil:
        self.teach(self.smoother.state, self.smoother.torques, self.smoother.is_valid[0] != 0)


cdef class ResidualDynamics(InverseDynamics):
    """Learns only what a nominal rigid-body model leaves out. Where the learner has no data, that model acts alone."""

    cdef RigidBodyDynamics nominal
    cdef double[::1] torques

    def __init__(self, Lookahead lookahead, Smoother smoother, model, RigidBodyDynamics nominal not None):
        super().__init__(lookahead, smoother, model)
        self.nominal = nominal
        self.torques = np.zeros(self.joints.count)

    cdef void control(self, Cycle* cycle) noexcept nogil:
        cdef int j
        InverseDynamics.control(self, cycle)
        self.nominal.torques(&self.lookahead.state[0], &self.torques[0])
        for j in range(self.joints.count):
            self.joints.torque_learned[j] = self.torques[j] + self.joints.trust[0] * self.joints.torque_learned[j]
        self.joints.trust[0] = 1
