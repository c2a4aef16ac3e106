"""The desired state at the time when this cycle's command takes effect, which is what feedforward is asked for."""

from hil_drivers.cycle cimport Cycle, clamp

import numpy as np


cdef class Lookahead(Controller):
    def __init__(self, Joints joints, double rate_hz, double lead_s, double memory_s):
        self.joints = joints
        self.state, self.mean_velocity = np.zeros(STATE_PARTS * joints.count), np.zeros(joints.count)
        self.jerk_desired = joints.find("jerk_desired", "rad/s³")
        self.lead_cycles = round(lead_s * rate_hz)
        self.mean_share = 1 / (1 + memory_s * rate_hz)

    cdef void prepare(self, Cycle* cycle) noexcept nogil:
        cdef int j
        self.state[:] = 0
        for j in range(self.joints.count):
            self.state[j] = self.joints.position[j]

    cdef void start(self, Cycle* cycle) noexcept nogil:
        self.mean_velocity[:] = 0

    cdef void control(self, Cycle* cycle) noexcept nogil:
        cdef int j, n = self.joints.count
        cdef double age_s, lead_s
        for j in range(n):
            # Samples pair a command with a reading, and drives take theirs part of the way through a cycle.
            age_s = clamp(cycle.now_s - self.joints.sampled_at_s[j], 0, cycle.period_s)
            if self.joints.sample_period_s[j] > 0:  # The smoother makes readings for the cycles' own times.
                age_s = cycle.period_s
            lead_s = (self.lead_cycles + 1) * cycle.period_s - age_s
            self.state[j] = self.joints.position_desired[j] + lead_s * self.joints.velocity_desired[j]
            self.state[n + j] = self.joints.velocity_desired[j] + lead_s * self.joints.acceleration_desired[j]
            self.state[2 * n + j] = self.joints.acceleration_desired[j] + lead_s * self.jerk_desired[j]
            self.mean_velocity[j] += self.mean_share * (self.state[n + j] - self.mean_velocity[j])
            self.state[3 * n + j] = self.state[n + j] - self.mean_velocity[j]
