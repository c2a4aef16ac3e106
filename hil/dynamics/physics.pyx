"""The physical parameters, and how they are learned: with each joint's noise and each term's prior from the data."""

cimport cython
from libc.math cimport exp, fmax, fmin
from libc.string cimport memset

from hil.dynamics.kalman cimport dot
from hil.dynamics.motion cimport DRIFT, N_DRIFTS, breakaway, set_load
from hil.dynamics.tree cimport PER_LINK

import numpy as np

# A model's errors are alike for about this long, so this much data counts as one independent measurement.
cdef double CORRELATION_S = 0.6
cdef double NOISE_WINDOW_S = 20  # Some thirty such measurements.
cdef double FIRST_NOISE_S = 0.2  # What the guess from a model file counts for.
# That guess and the first errors are far too large, so the noise's window starts at this share of all that is known,
cdef double FIRST_WINDOW = 0.3
cdef double WINDOW_OPENS_S = 2  # and opens at this pace.
cdef double LEAST_NOISE = 1e-6  # Of the first: exact data from a simulation must not make the filter singular.
cdef double STICKING_ERROR = 0.1  # Of static friction. Left alone, a joint holds about what its travel says.
cdef double PAST_S = 2  # About the age of what the fields are judged on.
cdef double DRIFT_S = 600  # A gearbox warms up in about this time.
cdef double PRIOR_COUNT = 1  # The parameters that a term's `size` counts for, beside those of its group.
cdef double STALE_PRIOR = 2  # A variance that is off by less than this factor is not worth the work.
cdef double LARGEST_REVISION = 100  # Weakening a prior by more in one step would lose digits.
cdef double ANNOUNCED_ERROR = 0.1  # Of an announced mass.
cdef double HEAVIEST_PAYLOAD = 4  # Standard deviations of an unknown one.


@cython.final
cdef class Physics:
    def __init__(self, layout):
        robot = layout.robot
        self.n_joints = len(robot.joints)
        self.kalman = Kalman(layout.mean, layout.variance, layout.block)
        self.column_table = np.array(layout.columns, dtype=np.intp)
        cdef Py_ssize_t[:, ::1] table = self.column_table
        self.columns = <Columns*>&table[0, 0]
        self.noise, self.first_noise, self.evidence_s = layout.noise.copy(), layout.noise, np.zeros(self.n_joints)
        self.prior, self.past, self.first_mean = layout.variance.copy(), layout.mean.copy(), layout.mean
        self.upset = np.zeros(self.n_joints)
        self.size, self.group = layout.size, layout.group
        self.squares, self.freedom = np.zeros((2, layout.group.max() + 1))
        self.payload = PER_LINK * robot.payload_link if robot.links else -1
        self.holder = PER_LINK * robot.links[robot.payload_link].parent if robot.links else -1
        self.payload_variance, self.payload_radius_m = layout.payload_variance, layout.payload_radius_m
        self.heaviest_kg = HEAVIEST_PAYLOAD * np.sqrt(layout.payload_variance[0])

    cdef double static_friction(self, int j, const double* row) noexcept nogil:
        cdef const Columns* at = &self.columns[j]
        return breakaway(&self.kalman.mean[at.own], dot(row, &self.kalman.mean[at.body], at.n_body))

    cdef void learn(self, int j, double* row, double torque, double sticking, double span_s) noexcept nogil:
        """One joint's torque, which stands for `span_s` of data. `sticking` is 1 at rest and 0 in sliding."""
        cdef const Columns* at = &self.columns[j]
        set_load(at, row, &self.kalman.mean[0])  # The payload may have become known while this row was held.
        cdef double error = torque - self.kalman.predict(at, row), noise = self.noise[j]
        if sticking <= 0.5:
            self.upset[j] = 0
        cdef double held = fmax(STICKING_ERROR, self.upset[j]) * sticking * self.static_friction(j, row)
        cdef double spread = self.kalman.observe(
            at, row, error, (noise + held * held) * fmax(CORRELATION_S / span_s, 1)
        )
        # An error says little of the noise where the joint sticks, or where the parameters are in doubt.
        cdef double weight_s = span_s * (1 - sticking) * noise / (noise + spread + held * held)
        cdef double known_s = self.evidence_s[j] + (FIRST_NOISE_S if self.payload >= 0 else 0)
        cdef double factor
        cdef Py_ssize_t i
        if weight_s <= 0:
            return
        factor = weight_s / (
            fmin(known_s * fmin(FIRST_WINDOW + known_s / WINDOW_OPENS_S, 1), NOISE_WINDOW_S) + weight_s
        )
        self.noise[j] = fmax(noise + factor * (error * error - noise), LEAST_NOISE * self.first_noise[j])
        self.evidence_s[j] += weight_s
        if self.payload < 0:  # With no file to give a scale, all variances are in units of the noise.
            factor = self.noise[j] / noise
            self.kalman.rescale(at, factor)
            for i in range(at.block, at.block_end):
                self.prior[i] *= factor

    cdef void update_past(self, double elapsed_s) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.past.shape[0]):
            self.past[i] += elapsed_s / PAST_S * (self.kalman.mean[i] - self.past[i])

    cdef void drift(self, int j, double elapsed_s) noexcept nogil:
        """The offset, dry friction and viscous friction each have a part that wanders about zero."""
        cdef const Columns* at = &self.columns[j]
        cdef double kept = exp(-elapsed_s / DRIFT_S)
        cdef Py_ssize_t i
        for i in range(at.own + DRIFT, at.own + DRIFT + N_DRIFTS):
            self.kalman.fade(at, i, kept, (1 - kept * kept) * self.noise[j] * self.size[i] * self.size[i])

    cdef void revise_prior(self, int j) noexcept nogil:
        """Automatic relevance determination, by MacKay's rule, for the one of this joint's priors that is furthest off.

        A group's variance is its parameters' sum of squares over how many of them the data has determined.
        """
        cdef const Columns* at
        cdef double unit, change, ratio, worst = 1
        cdef Py_ssize_t i, g, chosen = -1
        cdef int other
        memset(&self.squares[0], 0, self.squares.shape[0] * sizeof(double))
        memset(&self.freedom[0], 0, self.freedom.shape[0] * sizeof(double))
        for other in range(self.n_joints):
            at = &self.columns[other]
            for i in range(at.body if other == j and self.payload < 0 else at.own, at.own + DRIFT):
                g, change = self.group[i], (self.kalman.mean[i] - self.first_mean[i]) / self.size[i]
                self.squares[g] += change * change / self.noise[other]
                self.freedom[g] += fmax(1 - self.kalman.variance_of(i)[0] / self.prior[i], 0)
        at = &self.columns[j]
        for i in range(at.body if self.payload < 0 else at.own, at.own + DRIFT):
            g, unit = self.group[i], self.noise[j] * self.size[i] * self.size[i]
            ratio = unit * (self.squares[g] + PRIOR_COUNT) / (self.freedom[g] + PRIOR_COUNT) / self.prior[i]
            if fmax(ratio, 1 / ratio) > fmax(STALE_PRIOR, fmax(worst, 1 / worst)):
                chosen, worst = i, ratio
        if chosen >= 0:
            ratio = fmax(1 / LARGEST_REVISION, fmin(worst, LARGEST_REVISION))
            self.kalman.add_precision(at, chosen, self.first_mean[chosen], (1 / ratio - 1) / self.prior[chosen])
            self.prior[chosen] *= ratio

    cdef void doubt_payload(self) noexcept nogil:
        """It has changed. The next errors then go to its ten parameters, and not to the well-known others."""
        cdef int k
        self.upset[:] = 1
        for k in range(PER_LINK):
            self.kalman.variance_of(self.payload + k)[0] += self.payload_variance[k]

    cdef void set_payload(self, double mass_kg, const double* centre_m) noexcept nogil:
        """A point mass, whose centre is unknown if NULL. Learning refines it."""
        cdef double* values = &self.kalman.mean[self.payload]
        cdef double share = mass_kg * mass_kg / self.payload_variance[0], x, y, z
        cdef bint is_given
        cdef int k
        for k in range(PER_LINK):
            is_given = k == 0 or (k < 4 and centre_m != NULL)
            self.kalman.fade(
                &self.columns[0], self.payload + k, 0,
                share * self.payload_variance[k] * (ANNOUNCED_ERROR * ANNOUNCED_ERROR if is_given else 1),
            )
        self.upset[:] = 1
        values[0] = mass_kg
        if centre_m:
            x, y, z = centre_m[0], centre_m[1], centre_m[2]
            values[1], values[2], values[3] = mass_kg * x, mass_kg * y, mass_kg * z
            values[4], values[5], values[6] = mass_kg * (y * y + z * z), -mass_kg * x * y, mass_kg * (x * x + z * z)
            values[7], values[8], values[9] = -mass_kg * x * z, -mass_kg * y * z, mass_kg * (x * x + y * y)

    cdef double removable_kg(self) noexcept nogil:
        """The most that the hand can put down: the payload, and what it weighs beyond the model file."""
        cdef double surplus_kg = self.kalman.mean[self.holder] - self.first_mean[self.holder]
        return fmax(self.kalman.mean[self.payload] + fmax(surplus_kg, 0), 0)
