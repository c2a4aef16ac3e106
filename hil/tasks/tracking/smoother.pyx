"""Makes training samples from encoder readings and commands.

Learning may lag, so a centred window gives far cleaner accelerations than a causal filter could. Motion and
torque pass through the same window, which keeps a linear relation between them intact.
"""

from libc.math cimport ceil

from hil.tasks.tracking.lookahead cimport STATE_PARTS, Lookahead
from hil.tasks.tracking.rigid_body cimport RigidBodyDynamics

import numpy as np

cdef int LONGEST_DELAY = 32  # Cycles. No loop is stable with more, and nothing is learned then.


cdef class Smoother(Controller):
    def __init__(self, Lookahead lookahead, double rate_hz, double window_s):
        """Each command is paired with the later motion, in the form in which `lookahead` will ask for it."""
        cdef Joints joints = lookahead.joints
        kernel = np.trim_zeros(np.hanning(2 * round(window_s * rate_hz / 2) + 3))
        self.joints = joints
        self.kernel = kernel / kernel.sum()
        self.history = np.zeros((len(kernel), (STATE_PARTS + 1) * joints.count))
        # A reading is a cycle old when it arrives, and its derivatives need the next one.
        self.lead_cycles = 2 + lookahead.lead_cycles
        self.commands = np.zeros((1 + self.lead_cycles + LONGEST_DELAY, joints.count))
        self.readings = np.zeros((1 + LONGEST_DELAY, joints.count, 2))
        self.previous = np.zeros((joints.count, 3))
        self.mean_velocity, self.mean_share = np.zeros(joints.count), lookahead.mean_share
        self.state = joints.claim("sample_position", "rad")
        joints.claim("sample_velocity", "rad/s")
        joints.claim("sample_acceleration", "rad/s²")
        joints.claim("sample_velocity_change", "rad/s")
        self.torques = joints.claim("sample_torque", "N·m")
        self.is_valid = joints.signals.claim("sample_valid", "")

    cdef void start(self, Cycle* cycle) noexcept nogil:
        self.n_clean = 0
        self.mean_velocity[:] = 0

    cdef void learn(self, Cycle* cycle) noexcept nogil:
        cdef long i, j, window = self.history.shape[0], width = self.history.shape[1]
        cdef double* sample = self.state
        cdef const double* row
        cdef double weight
        cdef int delay = 0
        for j in range(self.joints.count):
            delay = max(delay, <int>self.joints.reply_delay[j])
            if self.joints.sample_period_s[j] > 0:  # Long enough for the sample after any time to have come.
                delay = max(delay, <int>ceil(self.joints.sample_period_s[j] / cycle.period_s) + 1)
        if delay != self.delay:
            self.delay, self.n_clean = min(delay, LONGEST_DELAY), 0
        self.add_row(cycle)
        self.n_clean = 0 if cycle.suspect else self.n_clean + 1
        self.is_valid[0] = self.n_clean >= window + 1 + self.lead_cycles + self.delay
        if not self.is_valid[0]:
            return
        for j in range(width):
            sample[j] = 0
        for i in range(window):
            weight, row = self.kernel[i], &self.history[(self.n_clean + i) % window, 0]
            for j in range(width):
                sample[j] += weight * row[j]

    cdef const double* newest_row(self) noexcept nogil:
        """This cycle's sample before smoothing, or NULL unless it rests on sound cycles alone."""
        if self.n_clean < 2 + self.lead_cycles + self.delay:
            return NULL
        return &self.history[(self.n_clean - 1) % self.history.shape[0], 0]

    cdef void add_row(self, Cycle* cycle) noexcept nogil:
        cdef int j, n = self.joints.count
        cdef long depth = self.commands.shape[0]
        cdef long paired = self.n_clean + depth - self.lead_cycles - self.delay  # The command that made this motion.
        cdef double* row = &self.history[self.n_clean % self.history.shape[0], 0]
        cdef double* before
        cdef double* reading
        cdef long n_kept = self.readings.shape[0], wait
        cdef double slope
        cdef double between[2]
        cdef bint is_gap
        for j in range(n):
            before = &self.previous[j, 0]
            reading = &self.readings[self.n_clean % n_kept, j, 0]
            reading[0], reading[1] = self.joints.position_measured[j], self.joints.sampled_at_s[j]
            wait = min(max(self.delay - <long>self.joints.reply_delay[j], 0), self.n_clean)
            reading = &self.readings[(self.n_clean - wait) % n_kept, j, 0]
            if self.joints.sample_period_s[j] > 0:
                between[1], wait = cycle.now_s - (1 + self.delay) * cycle.period_s, wait + 1
                between[0], reading = self.position_at(j, between[1]), between
            slope = (reading[0] - before[0]) / (reading[1] - before[1])
            row[j] = before[0]
            # The mean outlasts a gap in the readings, so the estimator's velocity bridges that.
            is_gap = cycle.suspect or self.n_clean < 2 + wait
            row[n + j] = self.joints.velocity[j] if is_gap else (slope + before[2]) / 2
            row[2 * n + j] = (slope - before[2]) / cycle.period_s
            self.mean_velocity[j] += self.mean_share * (row[n + j] - self.mean_velocity[j])
            row[3 * n + j] = row[n + j] - self.mean_velocity[j]
            self.commands[self.n_clean % depth, j] = self.joints.torque_applied[j]
            row[STATE_PARTS * n + j] = self.commands[paired % depth, j]
            before[0], before[1], before[2] = reading[0], reading[1], slope

    cdef double position_at(self, int j, double time_s) noexcept nogil:
        """For a joint whose samples come less often than cycles: on the line between the two around that time."""
        cdef long back, n_kept = self.readings.shape[0]
        cdef const double* later = &self.readings[self.n_clean % n_kept, j, 0]
        cdef const double* earlier
        for back in range(1, min(self.n_clean + 1, n_kept)):
            earlier = &self.readings[(self.n_clean - back) % n_kept, j, 0]
            if earlier[1] <= time_s and earlier[1] < later[1]:
                return earlier[0] + (later[0] - earlier[0]) * (time_s - earlier[1]) / (later[1] - earlier[1])
            later = earlier
        return later[0]


cdef class ResidualSmoother(Smoother):
    """Its torques are what a nominal model leaves out, so that a fit to the log serves as a residual too."""

    cdef RigidBodyDynamics nominal
    cdef double[::1] nominal_torques

    def __init__(self, Lookahead lookahead, double rate_hz, double window_s, RigidBodyDynamics nominal not None):
        super().__init__(lookahead, rate_hz, window_s)
        self.nominal, self.nominal_torques = nominal, np.zeros(self.joints.count)

    cdef void learn(self, Cycle* cycle) noexcept nogil:
        cdef double* torques = self.torques
        cdef int j
        Smoother.learn(self, cycle)
        if self.is_valid[0]:
            self.nominal.torques(self.state, &self.nominal_torques[0])
            for j in range(self.joints.count):
                torques[j] -= self.nominal_torques[j]
