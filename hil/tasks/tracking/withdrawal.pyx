"""Watches whether the learned torque helps each joint, and withdraws as much of it as feedback has to fight."""

from libc.math cimport fmax, sqrt

from hil.core.controller cimport Controller
from hil_drivers.cycle cimport Cycle, clamp
from hil_drivers.joints cimport Joints

import numpy as np

# The gain falls to 0 in this time if feedback fights all of the torque. It acts as an integral term, so it has to be
# slower than the joints' own loops, of 8 rad/s and more.
cdef double WITHDRAWAL_S = 0.2
cdef double WINDOW_S = 0.3  # Over which the torque's size is taken, so that it is not 0 at each reversal.
cdef double TOLERATED = 0.1  # Of the learned torque. A good model is this far off in turns, and keeps its gain.
cdef double LARGEST_ERROR = 0.05  # Of the range: however weak the feedback, this counts as fighting all of it.
cdef double TINY_TORQUE = 1e-9  # Keeps the division finite while nothing has been learned.


cdef class Withdrawal(Controller):
    """The gain goes down where the learned torque pushes the joint off its path, and up where it pushes it back."""

    cdef Joints joints
    cdef double[::1] largest_torques, largest_errors, mean_squares
    cdef const double* expecting_contact

    def __init__(self, Joints joints, limits, double learned_share):
        self.joints = joints
        self.largest_torques = learned_share * limits["torque"]
        self.largest_errors = LARGEST_ERROR * (limits["position_high"] - limits["position_low"])
        self.mean_squares = np.zeros(joints.count)
        self.expecting_contact = joints.signals.find("expecting_contact", "")

    cdef void learn(self, Cycle* cycle) noexcept nogil:
        cdef double* gains = self.joints.learned_gain
        cdef double largest, offered, size, error, lacking_kp, support
        cdef int j
        for j in range(self.joints.count):
            largest = self.largest_torques[j]
            offered = self.joints.fade[0] * clamp(self.joints.torque_learned[j], -largest, largest)
            self.mean_squares[j] += (offered * offered - self.mean_squares[j]) * cycle.period_s / WINDOW_S
            size = sqrt(fmax(self.mean_squares[j], offered * offered)) + TINY_TORQUE
            error = self.joints.position_desired[j] - self.joints.position[j]  # And what it will be by then:
            error += WITHDRAWAL_S * (self.joints.velocity_desired[j] - self.joints.velocity[j])
            lacking_kp = fmax(size / self.largest_errors[j] - self.joints.kp[j], 0)
            support = (self.joints.torque_feedback[j] + lacking_kp * error) * offered / (size * size)
            if self.expecting_contact[0]:  # Feedback then fights a push, and not the model.
                support = 0
            gains[j] = clamp(gains[j] + (support + TOLERATED) * cycle.period_s / WITHDRAWAL_S, 0, 1)
