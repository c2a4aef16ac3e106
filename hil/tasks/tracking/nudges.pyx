"""Asks a joint without a brake for a count, when its reading rests under a torque that should have moved it.

It may only be sticking. But if its encoder has frozen, feedback drives it far before any threshold is reached. So the
push is reversed, which also brakes such a joint. If no count comes, it is jammed or blind, and the robot stops.
"""

cimport cython
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.math cimport INFINITY, copysign, fabs, fmax, fmin, sqrt

from hil_drivers.cycle cimport clamp

import numpy as np

cdef double RESTING_S = 0.012  # Several samples, and less than the model takes to find a contact.
cdef double UNFILTERED_S = 0.03  # The external torque is this late, so this much of a push is yet to show in it.
# The impulse that begins a nudge is the breakaway torque for this long. Less nudges joints that stick as they turn.
cdef double UNEXPLAINED_S = 0.01
# A nudge rises by the breakaway torque in no less than this. Faster kicks a sound joint harder before its count comes.
cdef double RISE_S = 0.015
cdef double RISE_COUNTS = 6  # Nor before it should move a sound joint so far, by a rough guess of its inertia.
cdef double ANSWER_S = 0.005  # For the drive to give the last of it, beside the two cycles on the bus.
# Friction may leave only a quarter of the breakaway torque, and a count then takes this many times as long.
cdef double SLUGGISH = 2
# A joint that has answered may hold this many times that push unasked, or it would twitch at each step of a slow move.
cdef double PROVEN = 1.5


cdef inline double beyond(double value, double bound) noexcept nogil:
    return value - clamp(value, -bound, bound)


@cython.final
cdef class Nudges:
    def __init__(self, Joints joints not None, limits, double breakaway_share):
        self.joints = joints
        self.breakaways = breakaway_share * limits["torque"] * (limits["holds_when_disabled"] == 0)
        kp, kd = joints.signals.view("kp"), joints.signals.view("kd")
        self.inertias = np.divide(kd**2, kp, out=np.zeros(joints.count), where=kp > 0)  # At a damping ratio of 0.5.
        self.finest_steps, self.sticking = np.full(joints.count, np.inf), np.full(joints.count, 0.0)
        self.rests = <Rest*>PyMem_Calloc(joints.count, sizeof(Rest))
        if self.rests == NULL:
            raise MemoryError
        self.external = joints.find("torque_external", "N·m")
        self.threshold = joints.find("contact_threshold", "N·m")
        self.friction = joints.find("torque_friction", "N·m")
        self.deviation = joints.find("torque_deviation", "N·m")
        self.nudge = joints.claim("torque_nudge", "N·m")

    def __dealloc__(self):
        PyMem_Free(self.rests)

    cdef void restart(self) noexcept nogil:
        cdef int j
        for j in range(self.joints.count):
            self.rests[j] = Rest(self.joints.position_measured[j], 0, 0, 0, 0)
            self.nudge[j] = self.sticking[j] = 0

    cdef void update(self, Cycle* cycle) noexcept nogil:
        cdef double reading
        cdef int j
        for j in range(self.joints.count):
            reading = self.joints.position_measured[j]
            if reading != self.rests[j].reading:
                self.finest_steps[j] = fmin(self.finest_steps[j], fabs(reading - self.rests[j].reading))
                self.sticking[j] = PROVEN * fabs(self.rests[j].push) if self.nudge[j] else self.sticking[j]
                self.rests[j], self.nudge[j] = Rest(reading, 0, 0, 0, 0), 0
                continue
            self.rests[j].lasted_s += cycle.elapsed_s
            if self.threshold[j] == INFINITY:
                self.rests[j].impulse = self.rests[j].unanswered_s = self.nudge[j] = 0
            elif self.breakaways[j] and (self.nudge[j] or self.is_overdue(j, cycle.elapsed_s)):
                self.push_back(j, cycle)

    cdef bint is_resting(self, int j) noexcept nogil:
        return self.rests[j].lasted_s > RESTING_S + self.joints.sample_period_s[j]

    cdef bint is_overdue(self, int j, double elapsed_s) noexcept nogil:
        cdef Rest* rest = &self.rests[j]
        # The least that friction may hold. Under a push between that and the most, a blind joint would creep far.
        cdef double least = fmax(self.friction[j] - self.deviation[j], self.deviation[j])
        cdef double push = -self.external[j], held = fmax(least, self.sticking[j])
        rest.impulse = beyond(rest.impulse + push * elapsed_s, held * elapsed_s)
        rest.push = push
        cdef double impulse = rest.impulse + beyond(push, held) * UNFILTERED_S
        return self.is_resting(j) and fabs(impulse) > UNEXPLAINED_S * self.breakaways[j]

    cdef double count_s(self, int j) noexcept nogil:
        """How long the breakaway torque takes to move the joint by a count, or 0 if its reading has never changed."""
        cdef double count = self.finest_steps[j] if self.finest_steps[j] < INFINITY else 0
        return sqrt(2 * count * self.inertias[j] / self.breakaways[j]) if self.breakaways[j] else 0

    cdef void push_back(self, int j, Cycle* cycle) noexcept nogil:
        cdef Rest* rest = &self.rests[j]
        cdef double rise_s = sqrt(3 * RISE_COUNTS) * self.count_s(j)
        cdef double size = fabs(self.nudge[j]) + self.breakaways[j] * cycle.elapsed_s / fmax(rise_s, RISE_S)
        cdef double full = fabs(rest.push) + self.friction[j] + self.breakaways[j]
        self.nudge[j] = copysign(fmin(size, full), -rest.impulse)
        rest.unanswered_s += cycle.elapsed_s * (size >= full)

    cdef int first_unanswered(self, Cycle* cycle) noexcept nogil:
        """A joint that has had all of its nudge and given no count, or -1."""
        cdef double latency_s = ANSWER_S + 2 * cycle.period_s
        cdef int j
        for j in range(self.joints.count):
            if self.rests[j].unanswered_s > latency_s + self.joints.sample_period_s[j] + SLUGGISH * self.count_s(j):
                return j
        return -1
