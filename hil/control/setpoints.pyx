"""Decides who writes the desired state: the plan, a live target or a guiding hand. It hands over without a jump."""

from libc.math cimport fmax, fmin, isfinite

from hil.control.follower cimport FOLLOWING, HOLDING, Follower
from hil.control.target_filter cimport TargetFilter
from hil.core.controller cimport Controller
from hil.core.limits cimport Limits
from hil_drivers.cycle cimport CONTROLLER_TIMEOUT, HOST, NOT_FINITE, RUNNING, Cycle, clamp, latch
from hil_drivers.joints cimport Joints

TARGET_TIMEOUT_S = 0.5  # Three messages in a row may be lost from a stream of 10 Hz.


cdef class Setpoints(Controller):
    cdef Joints joints
    cdef readonly Follower follower
    cdef TargetFilter filter
    cdef double* target
    cdef double* request
    cdef double* target_timeout_s
    cdef double* following_target
    cdef double* compliance
    cdef double* expecting_contact  # Nobody knows when a person lets go, so this lasts until the next motion.
    cdef double* overriding  # 1 while a script's function sets gains or adds torque.
    cdef double* controller_timeout_s  # 0 while there is no such function.
    cdef double* controller_age_s  # Each of its commands sets this to 0.
    cdef double last_compliance, last_overriding
    cdef double target_age_s
    cdef bint is_filtering  # The filter writes the desired state, and not the follower.

    def __init__(self, Follower follower not None):
        cdef Joints joints = follower.joints
        self.joints, self.follower, self.filter = joints, follower, TargetFilter(follower)
        self.target = joints.signals.claim_input("target_position", joints.units("rad"), joints.names)
        self.request = joints.signals.claim_input("target_request", "")
        self.target_timeout_s = joints.signals.claim_input("target_timeout_s", "s")
        self.following_target = joints.signals.claim("following_target", "")
        self.compliance = joints.signals.claim_input("compliance", "")
        self.expecting_contact = joints.signals.claim("expecting_contact", "")
        self.overriding = joints.signals.claim_input("overriding_feedback", "")
        self.controller_timeout_s = joints.signals.claim_input("controller_timeout_s", "s")
        self.controller_age_s = joints.signals.claim_input("controller_age_s", "s")
        self.target_timeout_s[0] = TARGET_TIMEOUT_S

    cdef void start(self, Cycle* cycle) noexcept nogil:
        self.end_requests()  # What was asked before a stop must not act after it.
        self.last_compliance = self.last_overriding = self.expecting_contact[0] = 0
        self.is_filtering = False
        self.follower.start(cycle)
        self.follower.evaluate(0)  # A fault leaves the desired state in motion.

    cdef void control(self, Cycle* cycle) noexcept nogil:
        if cycle.mode != RUNNING:
            self.end_requests()
        self.watch_controller(cycle)
        if (self.last_compliance and not self.compliance[0]) or (self.last_overriding and not self.overriding[0]):
            self.hold_here()
        self.last_compliance, self.last_overriding = self.compliance[0], self.overriding[0]
        if self.compliance[0] or self.overriding[0] or self.is_filtering or self.follower.phase == FOLLOWING:
            self.expecting_contact[0] = self.compliance[0] != 0
        cycle.suspect |= self.expecting_contact[0] != 0  # Whatever pushes the robot is no part of it.
        self.take_request(cycle)
        if self.compliance[0] == <int>GUIDED:
            return
        if self.is_filtering and cycle.mode != RUNNING:  # A stop does not wait for a script's gentle limits.
            self.leave_target()
        if not self.is_filtering:
            self.follower.control(cycle)
            if self.following_target[0] and self.follower.phase == HOLDING:
                self.filter.begin()
                self.is_filtering = True
        if self.following_target[0] and self.is_filtering:
            self.filter.follow(cycle.elapsed_s)
        elif self.is_filtering and self.filter.brake(cycle.elapsed_s):
            self.leave_target()
        if self.is_filtering:
            self.follower.holding[0] = 0

    cdef void end_requests(self) noexcept nogil:
        self.request[0] = self.following_target[0] = self.compliance[0] = self.overriding[0] = 0
        self.controller_timeout_s[0] = 0

    cdef void watch_controller(self, Cycle* cycle) noexcept nogil:
        if not self.controller_timeout_s[0]:
            return
        if self.controller_age_s[0] > self.controller_timeout_s[0]:
            latch(cycle, CONTROLLER_TIMEOUT, HOST, self.controller_age_s[0])
        self.controller_age_s[0] += cycle.elapsed_s

    cdef void take_request(self, Cycle* cycle) noexcept nogil:
        cdef int j
        self.target_age_s += cycle.elapsed_s
        self.filter.stream.age_s += cycle.elapsed_s
        if self.request[0] and not (self.is_filtering or self.following_target[0]):
            self.follower.abandon_plan()
        if self.request[0] == <int>NEW_TARGET:
            for j in range(self.joints.count):
                if not isfinite(self.target[j]):
                    latch(cycle, NOT_FINITE, self.joints.culprits[j], 0)
                    return
            if not self.following_target[0]:
                self.filter.stream.restart()
            self.filter.stream.receive(self.target)
            self.following_target[0], self.target_age_s = 1, 0
        if self.request[0] == <int>BRAKE or self.target_age_s > self.target_timeout_s[0]:
            self.following_target[0] = 0
        self.request[0] = <int>TAKEN

    cdef void leave_target(self) noexcept nogil:
        self.is_filtering = False
        self.follower.abandon_plan()

    cdef void hold_here(self) noexcept nogil:
        """The usual gains would snap a deflected joint to its old goal. Give it one that keeps its torque."""
        cdef const Limits* limits
        cdef double position, offset
        cdef int j
        for j in range(self.joints.count):
            limits, position = &self.follower.limits[j], self.joints.position[j]
            offset = self.joints.torque_feedback[j] / self.joints.kp[j] if self.joints.kp[j] > 0 else 0
            self.joints.position_desired[j] = clamp(
                position + clamp(offset, -limits.following_error / 2, limits.following_error / 2),
                fmin(limits.position_low, position), fmax(limits.position_high, position),
            )
            self.joints.velocity_desired[j], self.joints.acceleration_desired[j] = self.joints.velocity[j], 0
        self.following_target[0] = 0
        self.leave_target()
