"""Lets a person lead the joints, while the model carries the robot.

Each joint is held to an anchor by feedback, up to the torque by which the model may be wrong and friction would not
hold. Beyond that the anchor slips along. So the robot stays where it is left, and grows lighter as the model improves.
"""

from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.math cimport copysign, fabs, fmax, fmin

from hil.control.setpoints cimport GUIDED
from hil.core.controller cimport Controller
from hil.core.limits cimport Limits
from hil_drivers.cycle cimport Cycle, clamp
from hil_drivers.joints cimport Joints

import numpy as np

cdef double HELD_SIGMAS = 3  # With friction's help. One of them is held in any case, since friction is uncertain too.
# kd over kp, at the least. The loop's delay is a third of this, so the spring is as stiff as the damper keeps stable.
cdef double LEAD_S = 0.025
# A stretched spring would pull the joint back when it is let go. So the anchor comes this many times as far to meet it.
cdef double RECOIL_GAIN = 20
# A joint under a load also recoils, by ringing or noise, and would walk down. So the anchor comes no further than this
# many times the stretch, and again only for one this many times as long, or once the spring has been slack this long.
cdef double LONGER = 1.5, FORGOTTEN_S = 0.5
cdef double JITTER_RAD = 1.5e-3  # Four counts of a 14-bit encoder: less is no recoil. A slide has m in place of rad.
cdef double LEAST_STRETCH_RAD = 5e-3  # A shorter one may spring back.
cdef double DAMPING = 0.1  # Of the joints' own, so that a joint without friction does not coast.
# Of the speed limit. Faster motion meets all of the joints' damping, so a shove or a dropped load ends in no fault.
cdef double EASY_SPEED = 0.2
# The anchor stops short of each position limit: by the stretch for this share of the torque limit, and the travel in
# this time at the easy speed, of which the guard looks a third ahead. But by no more than this share of the range.
cdef double WALL_TORQUE = 0.3, WALL_S = 0.06, DEEPEST_WALL = 0.1


cdef struct Drag:
    double low  # The walls, between which the anchor stays.
    double high
    double direction  # In which a person has stretched the spring, or 0.
    double furthest  # Where the joint turned back from that.
    double stretch  # When that drag began.
    double spare  # How far the anchor may still come to meet the joint.


cdef class Guidance(Controller):
    cdef Joints joints
    cdef Limits[::1] limits
    cdef const double* compliance
    cdef const double* deviation
    cdef const double* friction
    cdef double[::1] kp, kd, depths
    cdef Drag* drags
    cdef bint was_guided

    def __init__(self, Joints joints, limits):
        """The gains that the joints have now are the rig's, and are the ones that it holds them with."""
        self.joints, self.limits = joints, limits
        self.compliance = joints.signals.find("compliance", "")
        self.deviation = joints.find("torque_deviation", "N·m")
        self.friction = joints.find("torque_friction", "N·m")
        kd = joints.signals.view("kd").copy()
        kp = np.maximum(joints.signals.view("kp"), kd / LEAD_S) + 1e-9
        self.kp, self.kd = kp, kd
        spans = limits["position_high"] - limits["position_low"]
        depths = WALL_TORQUE * limits["torque"] / kp + WALL_S * EASY_SPEED * limits["speed"]
        self.depths = np.minimum(depths, DEEPEST_WALL * spans)
        self.drags = <Drag*>PyMem_Calloc(joints.count, sizeof(Drag))
        if self.drags == NULL:
            raise MemoryError

    def __dealloc__(self):
        PyMem_Free(self.drags)

    cdef void start(self, Cycle* cycle) noexcept nogil:
        self.was_guided = False

    cdef void control(self, Cycle* cycle) noexcept nogil:
        cdef bint is_guided = self.compliance[0] == <int>GUIDED
        cdef double position
        cdef int j
        for j in range(self.joints.count if is_guided else 0):
            if not self.was_guided:
                self.joints.position_desired[j] = position = self.joints.position[j]
                self.drags[j] = Drag(low=position, high=position, direction=0, furthest=position, stretch=0, spare=0)
            self.yield_joint(j, cycle.period_s)
        self.was_guided = is_guided

    cdef void yield_joint(self, int j, double elapsed_s) noexcept nogil:
        cdef double held = fmax(HELD_SIGMAS * self.deviation[j] - self.friction[j], self.deviation[j])
        cdef double anchor = self.move_anchor(j, fmin(held / self.kp[j], self.limits[j].following_error / 2), elapsed_s)
        cdef double spring = self.kp[j] * (anchor - self.joints.position[j]), velocity = self.joints.velocity[j]
        cdef double largest = fmax(held, 2 * fabs(spring) - held)  # In a wall, the damper gets as much as the spring.
        cdef double easy = EASY_SPEED * self.limits[j].speed
        self.joints.position_desired[j] = anchor
        self.joints.velocity_desired[j] = self.joints.acceleration_desired[j] = 0
        self.joints.torque_feedback[j] = clamp(
            spring - (1 - DAMPING) * self.kd[j] * clamp(velocity, -easy, easy), -largest, largest
        ) - self.kd[j] * (velocity - (1 - DAMPING) * clamp(velocity, -easy, easy))

    cdef double move_anchor(self, int j, double longest, double elapsed_s) noexcept nogil:
        """`longest` is the furthest that the spring may stretch."""
        cdef const Limits* limits = &self.limits[j]
        cdef Drag* drag = &self.drags[j]
        cdef double position = self.joints.position[j], anchor = self.joints.position_desired[j]
        cdef double stretch = fabs(position - anchor), recoil = drag.direction * (drag.furthest - position)
        cdef double step
        # A wall that the joint began beyond closes in behind it.
        drag.low = fmin(fmax(drag.low, anchor), limits.position_low + self.depths[j])
        drag.high = fmax(fmin(drag.high, anchor), limits.position_high - self.depths[j])
        anchor = clamp(anchor, position - longest, position + longest)
        if stretch > fmin(fmax(LONGER * drag.stretch, LEAST_STRETCH_RAD), longest):
            drag.direction, drag.furthest = copysign(1, position - anchor), position
            drag.stretch, drag.spare = stretch, LONGER * stretch
        elif recoil < 0:
            drag.furthest = position
        elif recoil > JITTER_RAD:
            step = fmin(RECOIL_GAIN * (recoil - JITTER_RAD), drag.spare)
            step = clamp(drag.direction * (position - anchor), 0, step)
            anchor += drag.direction * step
            drag.furthest, drag.spare = position + drag.direction * JITTER_RAD, drag.spare - step
        if LONGER * stretch < drag.stretch:
            drag.stretch *= 1 - elapsed_s / FORGOTTEN_S
        return clamp(anchor, drag.low, drag.high)
