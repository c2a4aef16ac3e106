"""What to command as a brake opens, so that the joint does not sag before feedback has an error to act on."""

from libc.math cimport fabs

from hil.core.controller cimport Controller
from hil.tasks.tracking.lookahead cimport Lookahead
from hil.tasks.tracking.rigid_body cimport RigidBodyDynamics
from hil_drivers.cycle cimport Cycle
from hil_drivers.joints cimport Joints

import numpy as np


def carried_by_feedback(Joints joints, limits):
    """Feedback alone must be able to carry the robot. A file by which it could not has placeholders for masses."""
    # A joint without gain passes if its weight is only rounding.
    return np.minimum(joints.signals.view("kp") * limits["following_error"], limits["torque"]) + 1e-9


cdef class ArmingLoad(Controller):
    """The feedforward's torque for standing still as far as it is trusted, and for the rest the model file's."""

    cdef Joints joints
    cdef Lookahead lookahead
    cdef RigidBodyDynamics bodies
    cdef double[::1] weights, largest_weights

    def __init__(self, Lookahead lookahead, RigidBodyDynamics bodies, limits):
        self.joints, self.lookahead, self.bodies = lookahead.joints, lookahead, bodies
        self.weights = np.zeros(self.joints.count)
        self.largest_weights = carried_by_feedback(self.joints, limits)

    cdef void prepare(self, Cycle* cycle) noexcept nogil:
        cdef bint is_plausible = self.bodies is not None
        cdef double share, weight
        cdef int j
        if is_plausible:
            self.bodies.torques(&self.lookahead.state[0], &self.weights[0])
        for j in range(self.joints.count):
            is_plausible &= fabs(self.weights[j]) <= self.largest_weights[j]
        for j in range(self.joints.count):
            share = self.joints.trust[0] * self.joints.learned_gain[j]
            weight = self.weights[j] if is_plausible else 0
            self.joints.load_expected[j] = share * self.joints.torque_learned[j] + (1 - share) * weight
