"""Motor babbling: small sines in every joint, about a random posture that changes every few seconds."""

from libc.math cimport fmax, fmod, sin

from hil_drivers.cycle cimport RUNNING, Cycle, clamp

import numpy as np

N_POSTURES = 240  # Then they repeat, so that long babbling leaves room in the model for the task.
SPEED_PER_SPAN = 0.075  # Of the range a second. The slowest sine then swings by 1.2 % of it, within a field's width.
SPEED_SHARE = 0.1  # And at most this much of the speed limit, a third of what the velocity limiter passes.
SLOWEST_HZ, FASTEST_HZ = 1.0, 4.0  # Slower sines stray from the posture, and faster ones blur in the sampler's window.

cdef double STAY_S = 4  # Over this time the sines are orthogonal, so no joint is credited with another's work.
# Seven time constants of the gain below. Nothing is learned on the way, so longer is time lost.
cdef double TRAVEL_S = 1.2
cdef double TRAVEL_GAIN_PER_S = 6  # Beyond twice this, the velocity limiter could not stop a joint in time.
cdef double TRAVEL_SPEED = 3  # Times the sines' speed, which is at most what the velocity limiter passes.


cdef class Babbler(Controller):
    """Passes the inverse kinematics' solution on, except while babble_left_s counts down. It ends at home."""

    def __init__(self, Joints joints, solution, axes, settings, seed):
        rng, limits, n = np.random.default_rng([seed, 4]), axes.limits, joints.count
        self.joints, self.solution, self.home = joints, solution, axes.home
        self.postures = axes.home + settings.babble_share * axes.room * rng.uniform(-1, 1, (N_POSTURES, n))
        self.amplitudes = np.minimum(SPEED_PER_SPAN * axes.spans, SPEED_SHARE * limits["speed"])
        # Two joints share each frequency, a quarter turn apart.
        pair, member = np.divmod(rng.permutation(n), 2)
        step_hz = min(1 / STAY_S, (FASTEST_HZ - SLOWEST_HZ) / max(pair.max(), 1))
        self.rates_rad_s = 2 * np.pi * (SLOWEST_HZ + step_hz * pair)
        self.phases = rng.uniform(0, 2 * np.pi, n)[pair] + member * np.pi / 2
        self.left_s = joints.signals.claim_input("babble_left_s", "s")
        self.left_s[0] = settings.babble_s
        self.velocity_wanted = joints.claim("velocity_wanted", "rad/s")

    cdef double excitation(self, int j, double time_s) noexcept nogil:
        """The velocity of a joint's sine at this time."""
        return self.amplitudes[j] * sin(self.rates_rad_s[j] * time_s + self.phases[j])

    cdef void control(self, Cycle* cycle) noexcept nogil:
        cdef int j
        if cycle.mode != RUNNING:
            self.left_s[0] = 0
        if self.left_s[0] <= 0:
            self.is_travelling = False
            for j in range(self.joints.count):
                self.velocity_wanted[j] = self.solution[j]
            return
        cdef long number = <long>(self.time_s / (TRAVEL_S + STAY_S))
        cdef double stayed_s = fmod(self.time_s, TRAVEL_S + STAY_S) - TRAVEL_S
        cdef bint is_ending = self.left_s[0] < TRAVEL_S
        cdef const double* posture = &self.home[0] if is_ending else &self.postures[number % self.postures.shape[0], 0]
        cdef double pull, fastest
        self.is_travelling = is_ending or stayed_s < 0
        self.time_s += cycle.elapsed_s
        self.left_s[0] = fmax(self.left_s[0] - cycle.elapsed_s, 0)
        for j in range(self.joints.count):
            pull, fastest = posture[j] - self.joints.position_desired[j], TRAVEL_SPEED * self.amplitudes[j]
            if self.left_s[0] == 0:
                self.velocity_wanted[j] = 0
            elif self.is_travelling:
                self.velocity_wanted[j] = clamp(TRAVEL_GAIN_PER_S * pull, -fastest, fastest)
            else:
                self.velocity_wanted[j] = self.excitation(j, self.time_s) + clamp(pull, -fastest, fastest)
