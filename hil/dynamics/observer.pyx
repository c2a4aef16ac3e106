"""Estimates the external torques, and tells a contact from the model's errors and from a change of payload."""

cimport cython
from libc.math cimport INFINITY, fabs, fmax, fmin, sqrt
from libc.string cimport memcpy

from hil.dynamics.kalman cimport Columns, dot
from hil.dynamics.motion cimport scale_dry_friction

import numpy as np

cdef double CONTACT_SIGMAS = 6  # Real errors have long tails, and a false contact stops a robot.
cdef double EXPLAINED_SIGMAS = 4.5  # What a payload may leave. It can be less, since that test is rare and brief.
cdef double PAYLOAD_SIGMAS = 3  # A false change of payload costs little: the estimate returns to where it was.
cdef double FAMILIAR_S = 1  # Of sliding, before a joint's noise is known.
cdef double LEAST_THRESHOLD = 0.2  # Of the first noise, for exact data from a simulation.
cdef double STICTION = 1.1  # Breaking away takes a little more than sliding.
cdef double MISTIMED = 1.5  # Stages of the filter: stamps, and a drive's answer to a jolt, may be some 20 ms off.
cdef double STEADY = 0.1  # Of a change of payload. A mass is constant, and the force of a push or an obstacle grows.
cdef double FREE_LIFT_J_KG = 0.3  # Some 3 cm up or down: more than an obstacle gives way.
cdef double EXPECTED_S = 0.1  # A peak in the desired motion is held until it has passed the drives and the filter.
cdef double CHANGE_S = 0.015  # A desired torque's change is taken over one stage of that filter,
cdef double EXPECTED_CHANGE = 0.3  # and this much of it may be amiss: the loop knows when its commands act, to 5 ms.
cdef double SETTLING_S = 1.5  # For a robot with low gains to return to its path after a change of payload.
cdef double BALANCED_S = 2  # An obstacle answers the drives' extra torque well within this.
cdef double MASS_ERROR = 0.25  # Of a payload's estimate, when it is put down again.


@cython.final
cdef class Observer:
    def __init__(self, Physics physics, Py_ssize_t stride):
        self.rows = np.zeros((physics.n_joints, stride))
        self.physics, self.n_joints = physics, physics.n_joints
        self.external, self.spread, self.held, self.mistimed = np.zeros((4, self.n_joints))
        self.per_kg, self.off_centre = np.zeros((2, self.n_joints))
        self.expected_spread, self.expected_change, self.mean_expected = np.zeros((3, self.n_joints))
        self.threshold, self.may_gain = np.full(self.n_joints, np.inf), True

    cdef void expect(self, const double* rows, const double* torque, double elapsed_s) noexcept nogil:
        """Take the regressor and the torques of the motion that a controller asks for, in every cycle.

        A push jolts a joint into states that the model does not know, and would so raise its own threshold. But a robot
        that nothing touches goes only where it is sent, so the errors along the desired motion bound all others.
        """
        cdef double gain = elapsed_s / (EXPECTED_S + elapsed_s), change
        cdef int j, n = self.n_joints
        for j in range(n):
            if self.n_expectations == 0:
                self.expected_spread[j], self.expected_change[j], self.mean_expected[j] = 0, 0, torque[j]
            self.mean_expected[j] += elapsed_s / (CHANGE_S + elapsed_s) * (torque[j] - self.mean_expected[j])
            change = EXPECTED_CHANGE * fabs(torque[j] - self.mean_expected[j])
            self.expected_change[j] = fmax((1 - gain) * self.expected_change[j], change) + 1e-100
            self.expected_spread[j] *= 1 - gain
            if self.n_expectations == 0 or j == self.n_expectations % n:  # It is costly, so the joints take turns.
                change = self.physics.kalman.spread(&self.physics.columns[j], rows + j * self.rows.shape[1])
                self.expected_spread[j] = fmax(self.expected_spread[j], change)
        self.n_expectations, self.settling_s = self.n_expectations % n + 1, self.settling_s - elapsed_s

    cdef Verdict judge(
        self, const double* rows, const double* newer_rows, const double* torque, const double* sticking,
        double gain, bint is_exact
    ) noexcept nogil:
        """`rows` come from the filter's second stage, `newer_rows` from its first, and `gain` is that of each.

        The parameters' spread is costly. Unless `is_exact`, its last value serves as long as that raises no alarm.
        """
        cdef const Columns* at
        cdef double* row
        cdef const double* payload
        cdef double change
        cdef bint is_expected = self.n_expectations > 0 and self.settling_s <= 0
        cdef Py_ssize_t j, stride = self.rows.shape[1]
        memcpy(&self.rows[0, 0], rows, self.n_joints * stride * sizeof(double))
        for j in range(self.n_joints):
            at, row = &self.physics.columns[j], &self.rows[j, 0]
            change = self.physics.kalman.predict(at, newer_rows + j * stride) - self.physics.kalman.predict(at, row)
            # A peak is held, and fades as slowly as the filter's answer to it.
            self.mistimed[j] = fmax((1 - gain / 2) * self.mistimed[j], MISTIMED * fabs(change)) + 1e-100
            if is_expected:
                self.mistimed[j] = fmin(self.mistimed[j], self.expected_change[j])
            # A joint that sticks may have any friction within its limits, whatever the model remembers.
            scale_dry_friction(row + at.n_body, 1 - sticking[j])
            self.external[j] = self.physics.kalman.predict(at, row) - torque[j]
            self.held[j] = STICTION * sticking[j] * self.physics.static_friction(j, row)
        if not (is_exact or self.exceeds()):
            return FREE
        for j in range(self.n_joints):
            at, row = &self.physics.columns[j], &self.rows[j, 0]
            self.spread[j] = self.expected_spread[j] if is_expected else self.physics.kalman.spread(at, row)
            if at.body <= self.physics.payload < at.body + at.n_body:
                payload = row + self.physics.payload - at.body
                self.per_kg[j] = -payload[0]
                self.off_centre[j] = self.physics.payload_radius_m * sqrt(
                    payload[1] * payload[1] + payload[2] * payload[2] + payload[3] * payload[3]
                )
        if not self.exceeds():
            return FREE
        if self.physics.payload < 0:
            return TOUCHED
        if self.is_payload(1, self.addable_kg()) or self.is_payload(-1, self.physics.removable_kg()):
            return LOADED
        return TOUCHED

    cdef void note_payload(self, bint has_gained) noexcept nogil:
        self.has_gained, self.lift_j_kg, self.balanced_s, self.settling_s = has_gained, 0, 0, SETTLING_S

    cdef void follow_hand(self, const double* velocity, Weighing weighing, double elapsed_s) noexcept nogil:
        """After an exact `judge`."""
        self.lift_j_kg -= elapsed_s * dot(&self.per_kg[0], velocity, self.n_joints)
        self.balanced_s += elapsed_s
        if weighing.moment > sqrt(weighing.precision) * PAYLOAD_SIGMAS:
            self.balanced_s = 0
        self.has_gained &= fabs(self.lift_j_kg) < FREE_LIFT_J_KG and self.balanced_s < BALANCED_S

    cdef double addable_kg(self) noexcept nogil:
        """An obstacle above the hand weighs like a payload, and more each time that the drives make up for one.

        So a hand that has gained weight must change its height, or stay in balance a while, before it can gain more.
        """
        if self.has_gained or not self.may_gain:
            return 0
        return self.physics.heaviest_kg - self.physics.kalman.mean[self.physics.payload]

    cdef bint exceeds(self) noexcept nogil:
        """Set the thresholds, and say whether some joint is over its own."""
        cdef double known_s = 0
        cdef int j
        self.excess = 0
        if self.physics.payload >= 0:  # A model file gives a wide first noise to joints that have not moved yet.
            for j in range(self.n_joints):
                known_s = fmax(known_s, self.physics.evidence_s[j])
        for j in range(self.n_joints):
            if fmax(known_s, self.physics.evidence_s[j]) < FAMILIAR_S:
                self.threshold[j] = INFINITY
                continue
            self.threshold[j] = self.held[j] + self.mistimed[j] + fmax(
                CONTACT_SIGMAS * sqrt(self.physics.noise[j] + self.spread[j]),
                LEAST_THRESHOLD * sqrt(self.physics.first_noise[j]),
            )
            if fabs(self.external[j]) > self.excess * self.threshold[j]:
                self.culprit, self.excess = j, fabs(self.external[j]) / self.threshold[j]
        return self.excess > 1

    cdef bint is_payload(self, double sign, double most_kg) noexcept nogil:
        """Whether some mass m from 0 to `most_kg`, added or removed by `sign`, brings all joints within bounds.

        That is |external - m × per_kg| ≤ bound + m × off_centre: two linear limits on m from each joint.
        """
        cdef double least_kg = 0, bound, side, slope, need
        cdef int j, k
        for j in range(self.n_joints):
            bound = self.threshold[j]
            bound -= (CONTACT_SIGMAS - EXPLAINED_SIGMAS) * sqrt(self.physics.noise[j] + self.spread[j])
            for k in range(2):
                side = 2 * k - 1
                slope = self.off_centre[j] + side * sign * self.per_kg[j]
                need = side * self.external[j] - bound
                if slope > 0:
                    least_kg = fmax(least_kg, need / slope)
                elif need > 0:
                    return False
                elif slope < 0:
                    most_kg = fmin(most_kg, need / slope)
        return least_kg <= most_kg

    cdef Weighing weigh(self) noexcept nogil:
        """After an exact `judge`. All joints together show a mass that is too light to put one over its threshold."""
        cdef Weighing weighing = Weighing(moment=0, precision=0, n_frames=1)
        cdef double weight
        cdef int j
        for j in range(self.n_joints):
            if self.threshold[j] < INFINITY:
                # Static friction is anywhere within its limits.
                weight = self.per_kg[j] / (self.physics.noise[j] + self.spread[j] + self.held[j] * self.held[j] / 3)
                weighing.moment += weight * self.external[j]
                weighing.precision += weight * self.per_kg[j]
        return weighing

    cdef bint confirms_payload(self, Weighing early, Weighing late) noexcept nogil:
        """Whether the two halves of a moment show one change of mass, which is clear and possible."""
        if early.precision == 0 or late.precision == 0:
            return False
        cdef double change_kg = late.moment / late.precision, deviation_kg = sqrt(late.n_frames / late.precision)
        return (
            fabs(change_kg) > PAYLOAD_SIGMAS * deviation_kg
            and fabs(change_kg - early.moment / early.precision) < STEADY * fabs(change_kg) + deviation_kg / 2
            and change_kg < self.addable_kg()
            and (1 - MASS_ERROR) * change_kg + deviation_kg > -self.physics.removable_kg()
        )
