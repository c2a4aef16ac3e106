"""Lets a person lead the joints, while the model carries the robot.

Each joint is held to an anchor by the usual feedback, up to the torque by which the model may be wrong. Beyond that
the anchor slips along. So the robot stays where it is left, and grows lighter as the model improves.
"""

from libc.math cimport fabs, fmax, fmin

from hil.control.setpoints cimport GUIDED
from hil.core.controller cimport Controller
from hil.core.limits cimport Limits
from hil_drivers.cycle cimport Cycle, clamp
from hil_drivers.joints cimport Joints

import numpy as np

cdef double HELD_SIGMAS = 3
cdef double DAMPING = 0.1  # Of the joints' own, so that a joint without friction does not coast.
# Of the speed limit. Faster motion meets all of the joints' damping, so a shove or a dropped load ends in no fault.
cdef double EASY_SPEED = 0.2
# Before each position limit the anchor stops, so far that feedback has this share of the torque limit at the limit,
cdef double WALL_TORQUE = 0.15
cdef double DEEPEST_WALL = 0.1  # but no further than this share of the range.


cdef class Guidance(Controller):
    cdef Joints joints
    cdef Limits[::1] limits
    cdef const double* compliance
    cdef const double* deviation
    cdef double[::1] kp, kd, depths, lows, highs
    cdef bint was_guided

    def __init__(self, Joints joints, limits):
        """The gains that the joints have now are the rig's, and are the ones that it holds them with."""
        self.joints, self.limits = joints, limits
        self.compliance = joints.signals.find("compliance", "")
        self.deviation = joints.find("torque_deviation", "N·m")
        kp = np.maximum(joints.signals.view("kp"), 1e-9)
        self.kp, self.kd = kp, joints.signals.view("kd").copy()
        spans = limits["position_high"] - limits["position_low"]
        self.depths = np.minimum(WALL_TORQUE * limits["torque"] / kp, DEEPEST_WALL * spans)
        self.lows, self.highs = np.zeros((2, joints.count))

    cdef void start(self, Cycle* cycle) noexcept nogil:
        self.was_guided = False

    cdef void control(self, Cycle* cycle) noexcept nogil:
        cdef bint is_guided = self.compliance[0] == <int>GUIDED
        cdef int j
        for j in range(self.joints.count if is_guided else 0):
            if not self.was_guided:
                self.lows[j] = self.highs[j] = self.joints.position_desired[j]
            self.yield_joint(j)
        self.was_guided = is_guided

    cdef void yield_joint(self, int j) noexcept nogil:
        cdef const Limits* limits = &self.limits[j]
        cdef double position = self.joints.position[j], velocity = self.joints.velocity[j]
        cdef double held = fmin(HELD_SIGMAS * self.deviation[j], self.kp[j] * limits.following_error / 2)
        cdef double anchor = self.joints.position_desired[j], easy = EASY_SPEED * limits.speed
        # A wall that the joint began beyond closes in behind it.
        self.lows[j] = fmin(fmax(self.lows[j], anchor), limits.position_low + self.depths[j])
        self.highs[j] = fmax(fmin(self.highs[j], anchor), limits.position_high - self.depths[j])
        anchor = clamp(anchor, position - held / self.kp[j], position + held / self.kp[j])
        self.joints.position_desired[j] = anchor = clamp(anchor, self.lows[j], self.highs[j])
        self.joints.velocity_desired[j] = self.joints.acceleration_desired[j] = 0
        cdef double spring = self.kp[j] * (anchor - position)
        cdef double largest = fmax(held, 2 * fabs(spring) - held)  # In a wall, the damper gets as much as the spring.
        self.joints.torque_feedback[j] = clamp(spring - (1 - DAMPING) * self.kd[j] * velocity, -largest, largest) - (
            self.kd[j] * (velocity - (1 - DAMPING) * clamp(velocity, -easy, easy))
        )
