"""From wanted joint velocities, whatever they are, to a motion within the limits, and its integral feedback."""

from libc.math cimport fabs, fmax, fmin

from hil.control.feedback cimport Feedback
from hil.core.controller cimport Controller
from hil.core.limits cimport Limits
from hil.tasks.reach.avoidance cimport Avoidance
from hil_drivers.cycle cimport RUNNING, Cycle, clamp
from hil_drivers.joints cimport Joints

import numpy as np

# Of the speed limit. An untrained model asks for anything, and overshoot must break no limit.
cdef double SPEED_SHARE = 0.3
# From rest to that speed. Shorter takes more torque, and longer lags inside the visual loop.
cdef double SPEED_UP_S = 0.08
cdef double MARGIN = 0.05  # Of the range, kept clear at each end for the joints' tracking error.
# Speed towards that margin over distance from it. Stopping so takes less than SPEED_UP_S allows.
cdef double APPROACH_PER_S = 5
cdef int N_ROUNDS = 6  # Enough for a corner of two or three dampers. What is left over slows all joints.
cdef double INTEGRAL_SHARE = 0.8  # Of the torque limit. It bounds wind-up, and leaves the rest to the PD terms.


cdef class VelocityLimiter(Controller):
    cdef Joints joints
    cdef Limits[::1] limits
    cdef Avoidance avoidance  # None without a model.
    cdef const double* wanted
    cdef double[::1] velocity
    cdef double* avoiding

    def __init__(self, Joints joints, limits, Avoidance avoidance=None):
        self.joints, self.limits, self.avoidance = joints, limits, avoidance
        self.wanted = joints.find("velocity_wanted", "rad/s")
        self.velocity = np.zeros(joints.count)
        self.avoiding = joints.signals.claim("avoiding", "")

    cdef void start(self, Cycle* cycle) noexcept nogil:
        cdef int j
        for j in range(self.joints.count):
            self.joints.position_desired[j] = self.joints.position[j]
            self.joints.velocity_desired[j] = 0

    cdef void control(self, Cycle* cycle) noexcept nogil:
        cdef double before, travel
        cdef int j
        for j in range(self.joints.count):
            self.velocity[j] = self.wanted[j] if cycle.mode == RUNNING else 0
        self.limit_speed()
        self.avoiding[0] = False
        if self.avoidance is not None and cycle.mode == RUNNING:
            self.avoid(cycle)
        self.limit_acceleration(cycle)
        for j in range(self.joints.count):
            before = self.joints.velocity_desired[j]
            travel = (before + self.velocity[j]) / 2 * cycle.elapsed_s
            self.joints.position_desired[j] = self.joints.position_desired[j] + travel
            self.joints.velocity_desired[j] = self.velocity[j]
            self.joints.acceleration_desired[j] = (self.velocity[j] - before) / cycle.period_s

    cdef void limit_speed(self) noexcept nogil:
        cdef double excess = 1
        cdef int j
        for j in range(self.joints.count):  # All slow down together, so the hand keeps its direction.
            excess = fmax(excess, fabs(self.velocity[j]) / (SPEED_SHARE * self.limits[j].speed))
        for j in range(self.joints.count):
            self.velocity[j] = self.within_range(j, self.velocity[j] / excess)

    cdef void limit_acceleration(self, Cycle* cycle) noexcept nogil:
        cdef double step, before
        cdef int j
        for j in range(self.joints.count):
            before = self.joints.velocity_desired[j]
            step = SPEED_SHARE * self.limits[j].speed * cycle.period_s / SPEED_UP_S
            self.velocity[j] = clamp(self.velocity[j], before - step, before + step)

    cdef void avoid(self, Cycle* cycle) noexcept nogil:
        """Meet the dampers and the limits in turn: first for the velocity to aim at, and then for this cycle's."""
        cdef double* velocity = &self.velocity[0]
        cdef int _
        self.avoidance.look(self.joints.position_desired, self.joints.velocity_desired, velocity)
        for _ in range(N_ROUNDS):
            if not self.avoidance.deflect(velocity):
                break
            self.avoiding[0] = True
            self.limit_speed()
        self.avoidance.slow(velocity)
        for _ in range(N_ROUNDS):
            self.limit_acceleration(cycle)
            if not self.avoidance.deflect(velocity):
                break
            self.avoiding[0] = True
            self.limit_speed()

    cdef double within_range(self, int j, double velocity) noexcept nogil:
        cdef const Limits* limits = &self.limits[j]
        cdef double position = self.joints.position_desired[j]
        cdef double margin = MARGIN * (limits.position_high - limits.position_low)
        return clamp(
            velocity,
            fmin(APPROACH_PER_S * (limits.position_low + margin - position), 0),
            fmax(APPROACH_PER_S * (limits.position_high - margin - position), 0),
        )


cdef class IntegralFeedback(Feedback):
    """Its integral carries the robot's weight, since this task has no model of the dynamics."""

    cdef Limits[::1] limits
    cdef double[::1] torques
    cdef double integral_s

    def __init__(self, Joints joints, limits, double integral_s):
        super().__init__(joints)
        self.limits, self.integral_s = limits, integral_s
        self.torques = np.zeros(joints.count)

    cdef void start(self, Cycle* cycle) noexcept nogil:
        self.torques[:] = 0

    cdef void control(self, Cycle* cycle) noexcept nogil:
        cdef double largest, spring
        cdef int j
        Feedback.control(self, cycle)
        for j in range(self.joints.count):
            largest = INTEGRAL_SHARE * self.limits[j].torque
            spring = self.joints.kp[j] * (self.joints.position_desired[j] - self.joints.position[j])
            self.torques[j] = clamp(self.torques[j] + spring * cycle.period_s / self.integral_s, -largest, largest)
            self.joints.torque_feedback[j] = self.joints.torque_feedback[j] + self.torques[j]
