"""Makes training samples from encoder readings and commands.

Learning may lag, so a centred window gives far cleaner accelerations than a causal filter could. Motion and
torque pass through the same window, which keeps a linear relation between them intact.
"""

import numpy as np


cdef class Smoother:
    def __init__(self, Joints joints, double rate_hz, double window_s, double lead_s):
        """A command is paired with the motion `lead_s` after it, when it has taken effect."""
        kernel = np.trim_zeros(np.hanning(2 * round(window_s * rate_hz / 2) + 3))
        self.joints = joints
        lead_cycles = round(lead_s * rate_hz)
        self.lead_s = lead_cycles / rate_hz
        self.kernel = kernel / kernel.sum()
        self.history = np.zeros((len(kernel), 4 * joints.count))
        # A reading is a cycle old when it arrives, and its derivatives need the next one.
        self.commands = np.zeros((3 + lead_cycles, joints.count))
        self.previous = np.zeros((joints.count, 3))
        self.sample = joints.claim("sample_position", "rad")
        joints.claim("sample_velocity", "rad/s")
        joints.claim("sample_acceleration", "rad/s²")
        joints.claim("sample_torque", "N·m")
        self.sample_valid = joints.signals.claim("sample_valid", "")

    cdef void restart(self) noexcept nogil:
        self.n_clean = 0

    cdef bint take(self, const double* torque, Cycle* cycle) noexcept nogil:
        """Add this cycle. Return whether `sample` now rests on sound cycles alone."""
        cdef int i, j, n = self.joints.count
        cdef long window = self.history.shape[0], depth = self.commands.shape[0]
        cdef double slope, weight
        cdef double* before
        cdef double* row = &self.history[self.n_clean % window, 0]
        self.sample_valid[0] = 0
        if cycle.suspect:
            self.n_clean = 0
            return False
        for j in range(n):
            before = &self.previous[j, 0]
            slope = (self.joints.position_measured[j] - before[0]) / (self.joints.sampled_at_s[j] - before[1])
            row[j] = before[0]
            row[n + j] = (slope + before[2]) / 2
            row[2 * n + j] = (slope - before[2]) / cycle.period_s
            self.commands[self.n_clean % depth, j] = torque[j]
            row[3 * n + j] = self.commands[(self.n_clean + 1) % depth, j]
            before[0], before[1], before[2] = self.joints.position_measured[j], self.joints.sampled_at_s[j], slope
        self.n_clean += 1
        if self.n_clean < window + depth:
            return False
        for j in range(4 * n):
            self.sample[j] = 0
        for i in range(window):
            weight, row = self.kernel[i], &self.history[(self.n_clean + i) % window, 0]
            for j in range(4 * n):
                self.sample[j] += weight * row[j]
        self.sample_valid[0] = 1
        return True
