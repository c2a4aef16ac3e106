"""Follows a live target within limits of speed, acceleration and jerk.

The target passes through four lags in a row, which cannot overshoot. The middle two are a critically damped system
whose speed and acceleration are bounded. The last only averages, so it keeps those bounds, and with a time of
2 × acceleration / jerk it bounds the jerk.
"""

cimport cython
from libc.math cimport copysign, expm1, fabs, fmax, fmin, sqrt

from hil.control.follower cimport Follower, limit_margin
from hil_drivers.cycle cimport clamp

import numpy as np

# The default limits. Half of the speed limit leaves room for the tracking error, and the joints lose it in as long
# as braking takes after a stop.
SPEED_SHARE, SPEED_UP_S = 0.5, 0.2
REVERSAL_S = 0.025  # Of the acceleration. The default torque rate limit takes about as long over half of the torque.

cdef double BRAKING_SHARE = 0.7  # Of the acceleration limit. The speed lags its braking curve, and needs 1.25 times it.
cdef double SHORTEST_LAG_CYCLES = 2  # With less, the steps in time would make it ring.
cdef double BRAKING_LAG_S = 0.02  # Takes the corner off the end of braking, and adds little travel.
cdef double AT_REST = 1e-3  # Of the speed limit. The follower takes away what is left.


@cython.final
cdef class TargetFilter:
    def __init__(self, Follower follower not None):
        cdef Joints joints = follower.joints
        self.joints, self.limits, self.jerk_desired = joints, follower.limits, follower.jerk_desired
        self.stream = TargetStream(joints.count)
        self.goal, self.position, self.velocity = np.zeros((3, joints.count))
        signals = joints.signals
        self.speed_limit = joints.signals.claim_input("target_speed_limit", joints.units("rad/s"), joints.names)
        self.acceleration_limit = joints.signals.claim_input(
            "target_acceleration_limit", joints.units("rad/s²"), joints.names
        )
        self.jerk_limit = joints.signals.claim_input("target_jerk_limit", joints.units("rad/s³"), joints.names)
        self.delay_wanted_s = joints.signals.claim_input("target_delay_wanted_s", "s")
        self.delay_s = joints.signals.claim("target_delay_s", "s")
        signals.view("target_speed_limit")[:] = speeds = SPEED_SHARE * np.asarray(self.limits)["speed"]
        signals.view("target_acceleration_limit")[:] = speeds / SPEED_UP_S
        signals.view("target_jerk_limit")[:] = 2 * speeds / SPEED_UP_S / REVERSAL_S

    cdef void begin(self) noexcept nogil:
        """From rest."""
        cdef int j
        self.last_lag_s = 0
        for j in range(self.joints.count):
            self.goal[j] = self.position[j] = self.joints.position_desired[j]
            self.velocity[j] = 0
            self.last_lag_s = fmax(self.last_lag_s, 2 * self.acceleration_limit[j] / self.jerk_limit[j])

    cdef void follow(self, double elapsed_s) noexcept nogil:
        cdef double lag_s = (self.delay_wanted_s[0] - self.last_lag_s) / 3 if self.delay_wanted_s[0] else (
            self.stream.lag_s()
        )
        cdef double target, low, high, error, braking, knee, speed
        cdef int j
        lag_s = fmax(lag_s, SHORTEST_LAG_CYCLES * elapsed_s)
        self.delay_s[0] = 3 * lag_s + self.last_lag_s
        for j in range(self.joints.count):
            # A joint that is too near a limit already may stay there, but not go further.
            low = fmin(self.limits[j].position_low + limit_margin(&self.limits[j]), self.goal[j])
            high = fmax(self.limits[j].position_high - limit_margin(&self.limits[j]), self.goal[j])
            target = clamp(self.stream.position(j), low, high)
            self.goal[j] -= expm1(-elapsed_s / lag_s) * (target - self.goal[j])
            error, braking = self.goal[j] - self.position[j], BRAKING_SHARE * self.acceleration_limit[j]
            # Above the knee, a speed in proportion to the error could not be lost in time.
            speed, knee = fabs(error) / (2 * lag_s), 2 * lag_s * braking
            if speed > knee:
                speed = sqrt(2 * braking * fabs(error) - knee * knee)
            self.advance(j, copysign(fmin(speed, self.speed_limit[j]), error), lag_s / 2, elapsed_s)

    cdef bint brake(self, double elapsed_s) noexcept nogil:
        """Stop as soon as the limits allow, wherever the target is. Return whether the joints are at rest."""
        cdef bint is_at_rest = True
        cdef int j
        for j in range(self.joints.count):
            self.advance(j, 0, fmin(BRAKING_LAG_S, (self.delay_s[0] - self.last_lag_s) / 6), elapsed_s)
            self.goal[j] = self.position[j]
            is_at_rest &= fmax(fabs(self.velocity[j]), fabs(self.joints.velocity_desired[j])) < (
                AT_REST * self.limits[j].speed
            )
        return is_at_rest

    cdef void advance(self, int j, double velocity, double lag_s, double elapsed_s) noexcept nogil:
        """Head for this velocity with this lag, and pass the result through the last one."""
        cdef double* positions = self.joints.position_desired
        cdef double* velocities = self.joints.velocity_desired
        cdef double* accelerations = self.joints.acceleration_desired
        cdef double largest = self.acceleration_limit[j], share = -expm1(-elapsed_s / self.last_lag_s)
        cdef double acceleration = -expm1(-elapsed_s / lag_s) * (velocity - self.velocity[j]) / elapsed_s
        acceleration = clamp(acceleration, -largest, largest)
        self.position[j] += (self.velocity[j] + acceleration * elapsed_s / 2) * elapsed_s
        self.velocity[j] += acceleration * elapsed_s
        self.jerk_desired[j] = share * (acceleration - accelerations[j]) / elapsed_s
        positions[j] += share * (self.position[j] - positions[j])
        velocities[j] += share * (self.velocity[j] - velocities[j])
        accelerations[j] += share * (acceleration - accelerations[j])
