"""The damped pseudo-inverse, with posture control in its null space (Vijayakumar et al. 2001, eq. 7)."""

from hil.control.vectors cimport solve_damped
from hil.core.controller cimport Controller
from hil.tasks.reach.target cimport HandTarget
from hil.tasks.reach.view cimport View
from hil_drivers.cycle cimport Cycle
from hil_drivers.joints cimport Joints

import numpy as np


cdef class AnalyticKinematics(Controller):
    """θ̇ = p + J#(ẋ − J p), with p the pull towards home. J# weighs each joint by its range."""

    cdef Joints joints
    cdef HandTarget target
    cdef View view
    cdef double[::1] home, spans, solution
    cdef double[:, ::1] jacobian
    cdef double posture_gain_per_s, damping

    def __init__(self, Joints joints, HandTarget target, View view, solution, axes, settings):
        self.joints, self.target, self.view = joints, target, view
        self.home, self.spans = axes.home, axes.spans
        self.jacobian = np.zeros((3, joints.count))
        self.solution = solution
        self.posture_gain_per_s, self.damping = settings.posture_gain_per_s, settings.damping

    cdef void control(self, Cycle* cycle) noexcept nogil:
        cdef double left[3]
        cdef double pull_per_s = self.posture_gain_per_s if self.target.is_pursued else 0
        cdef int i, j, n = self.joints.count
        self.view.pose(self.joints.position)
        self.view.jacobian(&self.jacobian[0, 0])
        for j in range(n):
            self.solution[j] = pull_per_s * (self.home[j] - self.joints.position[j])
        for i in range(3):
            left[i] = self.target.velocity_wanted[i]
            for j in range(n):
                left[i] -= self.jacobian[i, j] * self.solution[j]
                self.jacobian[i, j] *= self.spans[j]
        solve_damped(&self.jacobian[0, 0], n, self.damping, left)
        for i in range(3):
            for j in range(n):
                self.solution[j] += self.spans[j] * self.jacobian[i, j] * left[i]
